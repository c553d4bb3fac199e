import type { Policy } from '../program';

/** What a backend may enforce. A test checks the tables in docs/reference/sandbox.md against these. */
export const GUARANTEES = [
  'time limits',
  'a clean set of variables',
  'memory of each process',
  'memory of the whole worker',
  'the process limit',
  'the size of scratch space',
  'file isolation',
  'process isolation',
  'network rules',
  'the system call filter',
] as const;
export type Guarantee = (typeof GUARANTEES)[number];

/** What the pool and the guest's own supervisor enforce on any backend. */
export const BASIC_GUARANTEES = GUARANTEES.slice(0, 3);

/** The parts of a policy that need the backend's support, and whether a policy uses each. */
export const POLICY_FEATURES = {
  secrets: { label: '"secrets"', isUsed: ({ secrets }) => Boolean(secrets?.length) },
  grants: { label: '"grants"', isUsed: ({ grants }) => Boolean(grants?.length) },
  networkList: { label: 'a "network" list', isUsed: ({ network }) => Array.isArray(network) },
  noNetwork: { label: '"network": "none"', isUsed: ({ network }) => network === 'none' },
  disk: { label: '"disk"', isUsed: ({ disk }) => disk !== undefined },
  memory: { label: '"memory"', isUsed: ({ memory }) => memory !== undefined },
  fresh: { label: '"isolation": "fresh"', isUsed: ({ isolation }) => isolation === 'fresh' },
  mounts: { label: '"mounts"', isUsed: ({ mounts }) => Boolean(mounts?.length) },
} satisfies Record<string, { label: string; isUsed: (policy: Policy) => boolean }>;
export type PolicyFeature = keyof typeof POLICY_FEATURES;

/** What only some backends can run: a stdio server, and a program with `LaunchOptions.app`. */
export const PROGRAM_FEATURES = {
  stdio: 'a stdio server, as it cannot write to a process while that runs',
  app: "a project or an npm package, as it cannot read the server's disk",
};
export type ProgramFeature = keyof typeof PROGRAM_FEATURES;

export function featureRefusal(
  backend: { name: string; duplex: boolean; inboxPath?: unknown },
  feature: ProgramFeature,
): string | undefined {
  const supports = { stdio: backend.duplex, app: backend.inboxPath !== undefined };
  if (supports[feature]) return undefined;
  return (
    `The ${backend.name} sandbox cannot run ${PROGRAM_FEATURES[feature]}. Run the server on ` +
    'Linux with SANDBOX_MODE=bwrap, or host it elsewhere and add its URL.'
  );
}

export function notEnforced(enforces: readonly Guarantee[]): string {
  return `Not enforced: ${GUARANTEES.filter((each) => !enforces.includes(each)).join(', ')}.`;
}

/** A sentence that names each part of the policy that the backend cannot honour, if there is one. */
export function policyRefusal(
  {
    name,
    honours,
    valueRefusal,
  }: {
    name: string;
    honours: readonly string[];
    valueRefusal?: (policy: Policy) => string | undefined;
  },
  policy: Policy,
): string | undefined {
  const labels = Object.entries(POLICY_FEATURES)
    .filter(([feature, { isUsed }]) => isUsed(policy) && !honours.includes(feature))
    .map(([, { label }]) => label);
  if (labels.length === 0) return valueRefusal?.(policy);
  const list = new Intl.ListFormat('en-GB', { type: 'disjunction' }).format(labels);
  return (
    `The ${name} sandbox cannot honour ${list}; take that out of the policy, or run the ` +
    'server on Linux with SANDBOX_MODE=bwrap.'
  );
}
