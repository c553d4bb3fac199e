import type { Permissions } from '../../../access/permissions';
import { secretBinding } from '../../../common/secret-names';
import { listIn } from '../lib/format';
import { type Pair, pairsOf, recordOf } from '../lib/pairs';

type Limit = 'timeout' | 'memory' | 'workers' | 'disk';

/** As the API shows and takes it. A limit of null is the server's own setting. */
export interface Policy extends Readonly<Record<Limit, number | string | null>> {
  readonly network: string | readonly string[];
  readonly secrets: readonly string[];
  readonly env: Readonly<Record<string, string>>;
  readonly isolation: string;
  readonly background: boolean | 'task';
  readonly grants: readonly Permissions[];
  readonly mounts: readonly { source: string; target: string; writable?: boolean }[];
}

export type PolicyText = 'network' | 'hosts' | 'isolation' | 'background' | Limit;

/** A policy as the texts of a form. */
export interface PolicyDraft extends Readonly<Record<PolicyText, string>> {
  readonly secrets: readonly string[];
  readonly renamedSecrets: readonly Record<'variable' | 'secret', string>[];
  readonly env: readonly Pair[];
  readonly grants: readonly Record<keyof Permissions, string>[];
  readonly readOnlyMounts: readonly MountRow[];
  readonly writableMounts: readonly MountRow[];
}

type MountRow = Record<'source' | 'target', string>;

export function draftOf(policy: Policy): PolicyDraft {
  const { network, secrets, env, isolation, grants, mounts } = policy;
  const mountRows = (wanted: boolean): MountRow[] =>
    mounts
      .filter(({ writable = false }) => writable === wanted)
      .map(({ source, target }) => ({ source, target }));
  return {
    network: typeof network === 'string' ? network : 'list',
    hosts: typeof network === 'string' ? '' : network.join('\n'),
    secrets: secrets.filter((item) => !item.includes('=')),
    renamedSecrets: secrets.filter((item) => item.includes('=')).map(secretBinding),
    env: pairsOf(env),
    timeout: String(policy.timeout ?? ''),
    memory: String(policy.memory ?? ''),
    workers: String(policy.workers ?? ''),
    disk: String(policy.disk ?? ''),
    isolation,
    background: String(policy.background),
    grants: grants.map(({ tools, hosts = [], authors = [] }) => ({
      tools: tools.join(', '),
      hosts: hosts.join(', '),
      authors: authors.join(', '),
    })),
    readOnlyMounts: mountRows(false),
    writableMounts: mountRows(true),
  };
}

export const DEFAULT_DRAFT = draftOf({
  ...{ network: 'public', isolation: 'warm', background: false },
  ...{ secrets: [], env: {}, grants: [], mounts: [] },
  ...{ timeout: null, memory: null, workers: null, disk: null },
});

/** Other text, such as `512MiB`, is sent as typed for the server to parse. */
function limitIn(text: string): number | string | null {
  if (text.trim() === '') return null;
  return Number.isFinite(Number(text)) ? Number(text) : text.trim();
}

function isFilled(row: Readonly<Record<string, string>>): boolean {
  return Object.values(row).some((text) => text.trim() !== '');
}

function mountsIn(rows: readonly MountRow[], writable: boolean): Policy['mounts'] {
  return rows.filter(isFilled).map(({ source, target }) => ({
    source: source.trim(),
    target: target.trim(),
    ...(writable && { writable }),
  }));
}

export function policyOf(draft: PolicyDraft): Policy {
  return {
    network: draft.network === 'list' ? listIn(draft.hosts) : draft.network,
    secrets: [
      ...draft.secrets,
      ...draft.renamedSecrets
        .filter(isFilled)
        .map(({ variable, secret }) => `${variable.trim()}=${secret.trim()}`),
    ],
    env: recordOf(draft.env, 'variable'),
    timeout: limitIn(draft.timeout),
    memory: limitIn(draft.memory),
    workers: limitIn(draft.workers),
    disk: limitIn(draft.disk),
    isolation: draft.isolation,
    background: draft.background === 'task' ? 'task' : draft.background === 'true',
    grants: draft.grants.filter(isFilled).map(({ tools, hosts, authors }) => ({
      tools: listIn(tools),
      ...(hosts.trim() && { hosts: listIn(hosts) }),
      ...(authors.trim() && { authors: listIn(authors) }),
    })),
    mounts: [...mountsIn(draft.readOnlyMounts, false), ...mountsIn(draft.writableMounts, true)],
  };
}
