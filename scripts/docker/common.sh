# shellcheck shell=bash
# Sourced by the scripts beside it.

set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/../.."

say() { echo "==> $*" >&2; }

fail() {
  echo "$*" >&2
  exit 1
}

require_docker() {
  docker compose version >/dev/null 2>&1 ||
    fail '"docker compose" does not run. Install Docker with Compose 2.24 or later.'
  docker info >/dev/null || fail 'Docker does not answer. Start it, and check that you may use it.'
}

# By name, since one made by `docker run` is unknown to Compose, yet holds the name and the ports.
remove_server() {
  if docker container inspect mcp-box-server >/dev/null 2>&1; then
    say 'Removing the container mcp-box-server'
    docker stop mcp-box-server >/dev/null
    docker rm mcp-box-server >/dev/null
  fi
}
