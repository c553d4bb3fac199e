#!/usr/bin/env bash
# npm run format: rewrites every file as the lint wants it laid out.
# shellcheck source=scripts/setup.sh
source "$(dirname "$0")/setup.sh"

set_up lint_packages node_modules python_tools
node_modules/.bin/prettier --log-level warn --write .
.venv/bin/ruff format .
