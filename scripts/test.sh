#!/usr/bin/env bash
# npm test [-- ARGUMENTS OF jest]
# shellcheck source=scripts/setup.sh
source "$(dirname "$0")/setup.sh"

set_up test_packages test_host_packages conformance_node python_tools node_modules build
if [[ -n ${BOX_TEST_SLOW-} ]]; then set_up sudo_rs api_fuzzer guide_packages; fi
hand_over node_modules/.bin/jest "$@"
