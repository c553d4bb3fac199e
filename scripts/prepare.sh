#!/usr/bin/env bash
# npm's `prepare` hook: builds when the package is about to be packed, linked or installed elsewhere.
# It is the only hook that npm runs on a git URL, so `prepack` would not do.
# As the `prepack` hook, it also has the locked dependencies put into the tarball.
# shellcheck source=scripts/setup.sh
source "$(dirname "$0")/setup.sh"

# npm also runs the hook after installing the checkout's own dependencies. A build would then be
# repeated by the next command, or lack its compiler, or wait for the lock of the `set_up` above it.
is_for_own_dependencies() {
  [[ ${npm_config_local_prefix:-.} -ef . && ${npm_config_global:-} != true &&
    ! ${npm_command:-} =~ ^(pack|publish|link)$ ]]
}

# npm passes --global on to the install inside its temporary clone, which then overwrites the real
# one. It would report success, and leave a link to a clone that it has deleted.
is_global_install_from_git() {
  [[ -n ${_PACOTE_NO_PREPARE_:-} && ${npm_config_global:-} == true ]]
}

if is_for_own_dependencies; then exit; fi

if is_global_install_from_git; then
  say 'npm cannot build a git URL in a global install. Run: npm pack URL && npm install -g ./mcp-box-*.tgz'
  exit 1
fi

# These describe where the package is going, and must not steer the install of its compiler.
unset npm_config_{global,location,prefix,install_links,dry_run,json}

if [[ ${npm_lifecycle_event:-} == prepack ]]; then
  set_up node_modules build
  # npm applies neither overrides nor a lock file to a tarball that it installs. The field cannot
  # stay, since npm 10 ignores the overrides of bundled packages in a clone too; `postpack` removes it.
  npm pkg set --json bundleDependencies=true
elif [[ -x node_modules/.bin/nest ]]; then
  set_up build
else
  set_up node_modules build
fi
