import type { Settings } from '../../config/settings';
import { bwrap } from './bwrap/bwrap.backend';
import { e2bCloud, e2bSelfHosted } from './e2b/e2b.definition';
import { local } from './local/local.backend';
import type { BackendDefinition } from './sandbox-backend';

export const BACKENDS = [bwrap, e2bCloud, e2bSelfHosted, local];

/** The backend that the settings select. `auto` with none configured falls back to bubblewrap. */
export function selectBackend(settings: Settings): BackendDefinition {
  return BACKENDS.find((backend) => backend.isSelected(settings)) ?? bwrap;
}
