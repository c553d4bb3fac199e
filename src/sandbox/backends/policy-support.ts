import type { Policy } from '../policy';
import type { BackendName } from './backend-name';

interface Part {
  readonly name: string;
  readonly isAsked: (policy: Policy) => boolean;
  readonly by: readonly BackendName[];
}

/** Backends on which one upload cannot read what another was given. */
const ISOLATING = ['bwrap', 'e2b-cloud'] as const;

function parts(platform: NodeJS.Platform): Part[] {
  return [
    { name: '"secrets"', isAsked: ({ secrets }) => Boolean(secrets?.length), by: ISOLATING },
    { name: '"grants"', isAsked: ({ grants }) => Boolean(grants?.length), by: ISOLATING },
    { name: 'a "network" list', isAsked: ({ network }) => Array.isArray(network), by: ['bwrap'] },
    { name: '"network": "none"', isAsked: ({ network }) => network === 'none', by: ['bwrap'] },
    { name: '"disk"', isAsked: ({ disk }) => disk !== undefined, by: ['bwrap', 'local'] },
    {
      name: '"memory"',
      isAsked: ({ memory }) => memory !== undefined,
      by: [...ISOLATING, 'e2b-self-hosted', ...(platform === 'linux' ? ['local' as const] : [])],
    },
    {
      name: '"isolation": "fresh"',
      isAsked: ({ isolation }) => isolation === 'fresh',
      by: ['bwrap'],
    },
  ];
}

/** A sentence that names each part of the policy that the backend cannot honour, if there is one. */
export function unhonoured(
  backend: BackendName,
  policy: Policy,
  platform = process.platform,
): string | undefined {
  const names = parts(platform)
    .filter(({ isAsked, by }) => isAsked(policy) && !by.includes(backend))
    .map(({ name }) => name);
  if (names.length === 0) return undefined;
  const list = new Intl.ListFormat('en-GB', { type: 'disjunction' }).format(names);
  return (
    `The ${backend} sandbox cannot honour ${list}; take that out of the policy, or run the ` +
    'server on Linux with SANDBOX_MODE=bwrap.'
  );
}
