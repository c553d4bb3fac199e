#!/usr/bin/env bash
# Validates the compose files. Needs Compose, but no Docker engine.
# shellcheck source=scripts/setup.sh
source "$(dirname "$0")/setup.sh"

prefix=$PWD/node_modules/.cache/compose
compose=("$prefix/bin/docker-compose")
if docker compose version >/dev/null 2>&1; then
  compose=(docker compose)
elif [[ ! -x ${compose[0]} ]]; then
  if ! has micromamba; then
    say 'Not checked: this needs "docker compose", or micromamba to install it.'
    # A developer need not have Docker, but CI must not skip a check.
    if [[ -n ${CI:-} ]]; then exit 1; fi
    exit 0
  fi
  micromamba create --yes --quiet --prefix "$prefix" --channel conda-forge docker-compose
fi

"${compose[@]}" -f docker-compose.yml config --quiet
USER=ada HOME=${HOME:-/home/ada} MCP_BOX_UID=1001 MCP_BOX_GID=1001 \
  "${compose[@]}" -f docker-compose.yml -f docker-compose.ssh.yml config --quiet
