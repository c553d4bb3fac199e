#!/usr/bin/env bash
# npm run docs: rewrites the generated files.
# shellcheck source=scripts/setup.sh
source "$(dirname "$0")/setup.sh"

set_up node_modules build
hand_over node --import tsx scripts/generate-docs.ts
