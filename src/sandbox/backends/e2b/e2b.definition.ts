import type { Settings } from '../../../config/settings';
import { BASIC_GUARANTEES, notEnforced } from '../capabilities';
import type { BackendDefinition, BackendStatus } from '../sandbox-backend';
import { e2bDeployment, selfHostedUrl } from './e2b-deployment';
import { networkRefusal } from './e2b-network';

const UNCONFIGURED =
  'SANDBOX_MODE=e2b needs E2B_API_KEY for the cloud, or E2B_JUPYTER_HOST for a self-hosted code ' +
  'interpreter. Set one, then restart the server.';

export const e2bCloud: BackendDefinition = {
  name: 'e2b-cloud',
  enforces: [...BASIC_GUARANTEES, 'file isolation', 'process isolation', 'network rules'],
  honours: ['secrets', 'grants', 'networkList', 'noNetwork', 'memory'],
  valueRefusal: networkRefusal,
  protectsServer: true,
  remotePython: 'E2B provides Python',
  sharesClock: false,
  duplex: false,
  measuresMemory: false,
  isSelected: (settings) => selectedDeployment(settings) === 'cloud',
  diagnose(settings) {
    const status = statusOf(settings);
    return { ...status, name: `${status.name} is configured; --url tries it` };
  },
  async create({ settings }) {
    // The SDK is large, and the other backends do without it.
    const { E2bBackend } = await import('./e2b.backend.js');
    return new E2bBackend(settings, statusOf(settings));
  },
};

/** Uploads share one machine here, so one could read the secrets or use the grants of another. */
export const e2bSelfHosted: BackendDefinition = {
  ...e2bCloud,
  name: 'e2b-self-hosted',
  enforces: BASIC_GUARANTEES,
  honours: ['memory'],
  isSelected: (settings) => selectedDeployment(settings) === 'self-hosted',
};

function selectedDeployment({ sandbox: { mode }, e2b }: Settings): string | undefined {
  if (mode === 'e2b') return e2bDeployment(e2b) ?? 'cloud';
  return mode === 'auto' ? e2bDeployment(e2b) : undefined;
}

function statusOf({ e2b }: Settings): BackendStatus {
  const deployment = e2bDeployment(e2b);
  if (deployment !== 'self-hosted') {
    return { name: e2bCloud.name, problem: deployment ? undefined : UNCONFIGURED, warnings: [] };
  }
  const warning =
    `The self-hosted code interpreter at ${selfHostedUrl(e2b)} has no authentication, and ` +
    "all uploads share its machine: each can read and change the others' files and calls. " +
    notEnforced(e2bSelfHosted.enforces);
  return { name: e2bSelfHosted.name, warnings: [warning] };
}
