#!/usr/bin/env bash
# npm run test:image: builds the image, and takes it through a deployment's life. Needs Docker.
# shellcheck source=scripts/setup.sh
source "$(dirname "$0")/setup.sh"

set_up node_modules
hand_over node_modules/.bin/jest --selectProjects default \
  --testRegex 'image\.check\.ts$' --testTimeout 1800000 --verbose "$@"
