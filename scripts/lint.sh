#!/usr/bin/env bash
# npm run lint: runs every check, and names those that failed.
# shellcheck source=scripts/setup.sh
source "$(dirname "$0")/setup.sh"

set_up lint_packages node_modules build python_tools
PATH=$PWD/node_modules/.bin:$PWD/.venv/bin:$PATH

failed=()
check() {
  say "$1"
  "${@:2}" || failed+=("$1")
}

check ESLint eslint --max-warnings 0 .
check Prettier prettier --log-level warn --check .
check tsc tsc -p tsconfig.check.json
check 'tsc, console' tsc -p src/console/web
check dependency-cruiser depcruise src
check 'generated docs' node --import tsx scripts/generate-docs.ts --check
check 'ruff check' ruff check .
check 'ruff format' ruff format --check .
check mypy mypy
check Compose bash scripts/check-compose.sh
check deploy/ bash scripts/check-deploy.sh
check ShellCheck shellcheck scripts/*.sh scripts/docker/*.sh test/docker/*.sh test/support/ssh-hosts/*.sh .ci/run

if ((${#failed[@]} > 0)); then
  printf 'Failed: %s\n' "${failed[@]}" >&2
  exit 1
fi
