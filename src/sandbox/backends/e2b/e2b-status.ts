import type { Settings } from '../../../config/settings';
import { notEnforcedBy } from '../enforcement';
import type { BackendStatus } from '../sandbox-backend';
import { e2bForm, selfHostedUrl } from './e2b-deployment';

const UNCONFIGURED =
  'SANDBOX_MODE=e2b needs E2B_API_KEY for the cloud, or E2B_JUPYTER_HOST for a self-hosted code ' +
  'interpreter. Set one, then restart the server.';

export function e2bStatus(settings: Settings['e2b']): BackendStatus {
  const form = e2bForm(settings);
  if (form === undefined) return { name: 'e2b-cloud', problem: UNCONFIGURED, warnings: [] };
  if (form === 'cloud') return { name: 'e2b-cloud', warnings: [] };
  const warning =
    `The self-hosted code interpreter at ${selfHostedUrl(settings)} has no authentication, and ` +
    "all uploads share its machine: each can read and change the others' files and calls. " +
    `Not enforced: ${notEnforcedBy('e2b-self-hosted').join(', ')}.`;
  return { name: 'e2b-self-hosted', warnings: [warning] };
}
