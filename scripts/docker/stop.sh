#!/usr/bin/env bash
# Stops and removes the containers. The volumes stay.
# shellcheck source=scripts/docker/common.sh
source "$(dirname "$0")/common.sh"

(($# == 0)) || fail "Unknown arguments: $*. Usage: stop.sh"
require_docker
remove_server
docker compose down
