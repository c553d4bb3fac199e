# shellcheck shell=bash
# Sourced by the other scripts. `set_up STEP...` runs the named `ensure_STEP` functions, each of
# which does nothing when its work is already done. They print to stderr alone.

set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

# Debian packages, by what needs them.
SERVER_PACKAGES=(bubblewrap ca-certificates git netbase openssh-client python3 python3-venv)
TEST_PACKAGES=(busybox chromium nginx-light openssl pgbouncer postgresql)
TEST_HOST_PACKAGES=(fish git iproute2 less libpam0g-dev mksh opendoas openssh-server openssl procps sudo tcsh zsh)
GUIDE_PACKAGES=(curl jq)
LINT_PACKAGES=(python3-venv shellcheck)

set_up() {
  # With a trap, bash lets the running command end first: no orphan, no half-installed package.
  trap 'exit 130' INT
  trap 'exit 143' TERM
  # Two commands started together must not install or build over each other.
  exec 9<scripts/setup.sh
  if has flock; then flock 9 || true; fi
  local step
  for step in "$@"; do "ensure_$step" </dev/null >&2 9<&-; done
  exec 9<&-
  trap - INT TERM
}

# Becomes the command, so that npm's signals reach it and its exit status is npm's.
hand_over() {
  # npm cannot pass on a SIGKILL. Where it can, the kernel then stops the command for us.
  if setpriv --pdeathsig TERM true 2>/dev/null; then exec setpriv --pdeathsig TERM "$@"; fi
  exec "$@"
}

ensure_server_packages() { debian_packages "${SERVER_PACKAGES[@]}"; }
ensure_guide_packages() { debian_packages "${GUIDE_PACKAGES[@]}"; }
ensure_lint_packages() { debian_packages "${LINT_PACKAGES[@]}"; }

ensure_test_packages() {
  keep_service_off nginx /usr/sbin/nginx
  keep_service_off pgbouncer /usr/sbin/pgbouncer
  keep_service_off postgresql /usr/lib/postgresql
  debian_packages "${SERVER_PACKAGES[@]}" "${TEST_PACKAGES[@]}"
}

# keep_service_off UNIT FILE: Debian starts a server as it installs it, but the tests start their own.
keep_service_off() {
  if [[ -e $2 || ! -d /run/systemd/system ]] || ((EUID != 0)); then return; fi
  say "Masking $1.service, so that installing it opens no port; systemctl unmask $1 undoes that"
  systemctl mask --quiet "$1.service" || true
}

# Only root can start the SSH hosts of the tests, so nobody else gets their packages.
ensure_test_host_packages() {
  if ((EUID != 0)); then return; fi
  local off_switch=/etc/ssh/sshd_not_to_be_run
  # Debian starts a newly installed sshd on every address, unless this file exists.
  if has dpkg-query && [[ ! -e /usr/sbin/sshd && ! -e $off_switch ]]; then
    say "Creating $off_switch, so that installing sshd opens no port"
    mkdir -p /etc/ssh
    echo "Made for MCP Box's tests. Remove this file to let the system's sshd start." >"$off_switch"
  fi
  debian_packages "${TEST_HOST_PACKAGES[@]}"
}

ensure_node_modules() {
  # The server checks this too, but on such a Node the build can fail first, and name no cause.
  if [[ $(node -p process.features.require_module) != true ]]; then
    say "MCP Box needs Node $(node -p 'require("./package.json").engines.node'), and this is Node $(node -p process.versions.node). Install a supported version."
    exit 1
  fi
  when_changed node_modules/.stamp "$(node --version) $(cksum <package-lock.json)" install_node_modules
}

# Never fails: the other tests can run, and the conformance spec says what it lacks.
ensure_conformance_node() {
  if (($(node -p 'parseInt(process.versions.node)') >= 22)) || ! has micromamba; then return; fi
  if [[ -f .node/.stamp ]]; then return; fi
  say 'Installing Node 24 into .node, for the conformance suite'
  rm -rf .node
  if micromamba create --quiet --yes --prefix "$PWD/.node" --override-channels \
    --channel conda-forge nodejs=24; then
    touch .node/.stamp
  fi
}

# Never fails, for the same reason. 0.2.8 is the sudo of Ubuntu 25.10, and 0.2.13 has `-A`.
ensure_sudo_rs() {
  if ((EUID != 0)) || ! has cargo; then return; fi
  local version
  for version in 0.2.8 0.2.13; do
    if [[ -x .sudo-rs/$version/bin/sudo ]]; then continue; fi
    say "Installing sudo-rs $version into .sudo-rs, for the test hosts"
    # Unoptimised, it compiles several times faster.
    CARGO_PROFILE_RELEASE_OPT_LEVEL=0 CARGO_PROFILE_RELEASE_LTO=off \
      CARGO_PROFILE_RELEASE_CODEGEN_UNITS=16 cargo install --quiet --locked \
      --root ".sudo-rs/$version" --bin sudo "sudo-rs@$version" || true
  done
}

ensure_build() {
  local sources
  sources=$(find src nest-cli.json tsconfig*.json package-lock.json -type f \
    ! -name '*.spec.ts' ! -name '*.pyc' -exec cksum {} + | LC_ALL=C sort | cksum)
  when_changed dist/.stamp "$sources" build
}

ensure_python_tools() {
  # A virtual environment stops working when it is moved.
  when_changed .venv/.stamp "$PWD $(cksum <scripts/lint-requirements.txt)" install_python_tools
}

ensure_api_fuzzer() {
  when_changed .venv-test/.stamp "$PWD $(cksum <scripts/test-requirements.txt)" install_api_fuzzer
}

install_node_modules() {
  say 'Installing npm packages'
  local command=(ci)
  # `npm ci` would first delete them all, perhaps from under a running server.
  if [[ -f node_modules/.package-lock.json ]]; then command=(install --no-save); fi
  npm "${command[@]}" --include=dev --no-audit --no-fund --loglevel=error
}

build() {
  say 'Building'
  npm run --silent build
}

install_python_tools() {
  say 'Installing the Python linters into .venv'
  virtual_environment .venv scripts/lint-requirements.txt
}

install_api_fuzzer() {
  say 'Installing schemathesis into .venv-test'
  virtual_environment .venv-test scripts/test-requirements.txt
}

# virtual_environment DIRECTORY REQUIREMENTS
virtual_environment() {
  python3 -m venv --clear "$1"
  "$1/bin/pip" install --quiet --disable-pip-version-check -r "$2"
}

# when_changed STAMP STATE COMMAND: runs COMMAND unless it last succeeded in the same STATE.
when_changed() {
  if [[ -f $1 && $(<"$1") == "$2" ]]; then return; fi
  rm -f "$1"
  "$3"
  echo "$2" >"$1"
}

# Never fails: the server starts without a sandbox too, and says what it lacks.
debian_packages() {
  if ! has dpkg-query; then
    if ! has bwrap || ! has python3; then
      say "Install your system's equivalent of these Debian packages: $*"
    fi
    return
  fi
  local package missing=()
  for package in "$@"; do
    # shellcheck disable=SC2016 # dpkg's own syntax
    if [[ $(dpkg-query -Wf '${db:Status-Status}' "$package" 2>/dev/null) != installed* ]]; then
      missing+=("$package")
    fi
  done
  if ((${#missing[@]} > 0)) && ! apt_install "${missing[@]}"; then
    say 'Some Debian packages are missing. Install them with:'
    echo "    sudo apt-get update && sudo apt-get install -y ${missing[*]}"
  fi
}

apt_install() {
  local apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=120)
  if ((EUID != 0)); then
    sudo -n true 2>/dev/null || return 1
    apt=(sudo -n "${apt[@]}")
  fi
  say "Installing Debian packages: $*"
  # One unreachable third-party source fails the update, yet the install may still work.
  "${apt[@]}" update || true
  "${apt[@]}" install -y --no-install-recommends "$@"
}

has() { command -v "$1" >/dev/null; }

say() { echo "==> $*" >&2; }
