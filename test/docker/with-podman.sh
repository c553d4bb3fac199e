#!/usr/bin/env bash
# with-podman.sh COMMAND...: runs it with `docker` and `docker compose` talking to podman, which
# needs no systemd for it. Needs root, podman, and Docker's client with Compose.
set -euo pipefail

scratch=$(mktemp -d)
children=()
trap 'kill "${children[@]}"; rm -rf "$scratch"' EXIT

# podman's default limits may be above those that it is allowed to set.
cat >"$scratch/containers.conf" <<CONFIG
[containers]
default_ulimits = ["nofile=$(ulimit -Hn):$(ulimit -Hn)", "nproc=4096:4096"]
seccomp_profile = "$(realpath "$(dirname "$0")/../../deploy/seccomp.json")"
CONFIG
export CONTAINERS_CONF=$scratch/containers.conf

export DOCKER_HOST=unix://$scratch/podman.sock
podman system service --time 0 "$DOCKER_HOST" 2>"$scratch/podman.log" &
children+=($!)

# podman leaves health checks to systemd's timers.
while sleep 2; do
  podman ps --quiet --filter label=com.docker.compose.project=mcp-box |
    xargs --no-run-if-empty --max-args 1 podman healthcheck run || true
done >/dev/null 2>&1 &
children+=($!)

timeout 20 sh -c 'until docker info >/dev/null 2>&1; do sleep 0.2; done'
export COMPOSE_FILE=docker-compose.yml:test/docker/podman.yml
# podman has no BuildKit.
DOCKER_BUILDKIT=0 "$@"
