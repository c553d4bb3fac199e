#!/usr/bin/env bash
# npm run test:deploy: runs the files of deploy/ in containers. Needs root and podman.
# shellcheck source=scripts/setup.sh
source "$(dirname "$0")/setup.sh"

set_up node_modules
hand_over node_modules/.bin/jest --selectProjects default --runInBand \
  --testRegex 'test/deploy/.*\.check\.ts$' --testTimeout 1800000 --verbose "$@"
