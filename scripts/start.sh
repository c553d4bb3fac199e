#!/usr/bin/env bash
# npm start [-- ARGUMENTS OF mcp-box serve]
# npm run box -- ARGUMENTS OF mcp-box
# shellcheck source=scripts/setup.sh
source "$(dirname "$0")/setup.sh"

env_file_sets_home() {
  [[ -f .env ]] && node -e '
    // Only whether there is a value matters, and without its zero bytes UTF-16 tells that too.
    const text = fs.readFileSync(".env", "utf8").replace(/^[\uFEFF\uFFFD]+|\0/g, "").replace(/\r/g, "\n");
    process.exit(util.parseEnv(text).MCP_BOX_HOME?.trim() ? 0 : 1)'
}

set_up server_packages node_modules build

if [[ ${MCP_BOX_HOME:-} != *[![:space:]]* ]]; then
  if env_file_sets_home; then unset MCP_BOX_HOME; else export MCP_BOX_HOME=$PWD; fi
fi
# npm runs us in the checkout, but a file that the user names is where they stand.
if [[ ${npm_lifecycle_event:-} == box ]]; then export MCP_BOX_STARTED_IN=${INIT_CWD:-$PWD}; fi
hand_over node dist/main.js "$@"
