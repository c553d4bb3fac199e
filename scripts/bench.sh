#!/usr/bin/env bash
# npm run bench [-- NAME... OPTIONS]
# shellcheck source=scripts/setup.sh
source "$(dirname "$0")/setup.sh"

set_up server_packages test_host_packages node_modules build
hand_over node --import tsx bench/main.ts "$@"
