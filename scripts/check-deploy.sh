#!/usr/bin/env bash
# Checks the systemd unit and the Kubernetes manifests. Needs no running systemd and no cluster.
# shellcheck source=scripts/setup.sh
source "$(dirname "$0")/setup.sh"

UNIT=deploy/systemd/mcp-box.service
# In tenths, on systemd-analyze's scale from 0 (confined) to 10.
MAX_EXPOSURE=32

# A developer need not have every tool, but CI must not skip a check.
not_checked() {
  say "Not checked: $1"
  if [[ -n ${CI:-} ]]; then exit 1; fi
}

check_unit() {
  local report
  # It ends with status 0 even where it ignores a misspelt setting.
  if ! report=$(systemd-analyze verify --man=no "$UNIT" 2>&1) || [[ $report == *mcp-box* ]]; then
    echo "$report" >&2
    exit 1
  fi
  if ! report=$(systemd-analyze security --offline=yes --threshold="$MAX_EXPOSURE" "$UNIT"); then
    echo "$report" >&2
    exit 1
  fi
}

# check_manifests OVERLAY OLDEST_KUBERNETES: against that version's schemas, and the newest.
check_manifests() {
  local validate=(.venv/bin/kubernetes-validate --strict --quiet) file=$scratch/$1.yaml report
  kustomize build "deploy/kubernetes/$1" >"$file"
  # It only warns of an unknown kind or apiVersion.
  if ! report=$("${validate[@]}" -k "$2" "$file" 2>&1 && "${validate[@]}" "$file" 2>&1) ||
    [[ -n $report ]]; then
    echo "$report" >&2
    exit 1
  fi
}

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

if has systemd-analyze; then check_unit; else not_checked 'the unit needs systemd-analyze.'; fi

prefix=$PWD/node_modules/.cache/kustomize
PATH=$PATH:$prefix/bin
if ! has kustomize && has micromamba; then
  micromamba create --yes --quiet --prefix "$prefix" --channel conda-forge kustomize
fi
if has kustomize; then
  check_manifests bwrap 1.33
  check_manifests e2b 1.30
else
  not_checked 'the manifests need kustomize, or micromamba to install it.'
fi
