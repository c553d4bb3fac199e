#!/usr/bin/env bash
# Builds the image, creates the volumes, and starts the server in place of any that runs.
# shellcheck source=scripts/docker/common.sh
source "$(dirname "$0")/common.sh"

share_ssh_directory() {
  export MCP_BOX_UID=${MCP_BOX_UID:-$(id -u)} MCP_BOX_GID=${MCP_BOX_GID:-$(id -g)}
  export USER=${USER:-$(id -un)}
  ((MCP_BOX_UID != 0)) || fail 'The server does not run as root. Use --ssh as an ordinary user.'
  [[ -d $HOME/.ssh ]] || mkdir -m 700 "$HOME/.ssh"

  # Naming any file stops Compose from finding the override file by itself.
  local files=docker-compose.yml
  if [[ -f docker-compose.override.yml ]]; then files+=:docker-compose.override.yml; fi
  export COMPOSE_FILE=${COMPOSE_FILE:-$files}:docker-compose.ssh.yml
}

case $* in
  '') ;;
  --ssh) share_ssh_directory ;;
  *) fail "Unknown arguments: $*. Usage: start.sh [--ssh]" ;;
esac
require_docker

# First, so that a failed build leaves the old server running.
docker compose build
remove_server
if ! docker compose up --detach --no-build --wait --wait-timeout 180 mcp-box; then
  docker compose logs --tail 30 >&2
  fail 'MCP Box did not start. The end of its log is above.'
fi

docker compose logs --no-log-prefix mcp-box
# shellcheck disable=SC2016 # expanded in the container
docker compose exec -T mcp-box sh -c 'echo "Admin key: ${MCP_BOX_ADMIN_KEY:-$(cat config/admin.key)}"'
