#!/usr/bin/env bash
# npm test [-- ARGUMENTS OF jest]
# shellcheck source=scripts/setup.sh
source "$(dirname "$0")/setup.sh"

set_up test_packages test_host_packages sudo_rs conformance_node api_fuzzer python_tools node_modules build
hand_over node_modules/.bin/jest "$@"
