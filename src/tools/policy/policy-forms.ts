import { isDeepStrictEqual } from 'node:util';
import type { Policy } from '../../sandbox/policy';
import { parseSize, type PolicyDto } from './policy.dto';

/** A null is the server's own setting. */
const DEFAULTS = {
  network: 'public',
  secrets: [],
  env: {},
  timeout: null,
  memory: null,
  workers: null,
  isolation: 'warm',
  disk: null,
  grants: [],
} satisfies Record<keyof PolicyDto, unknown>;

/** As it is stored: only what differs from the default, and undefined where nothing does. */
export function withoutDefaults(policy: PolicyDto = {}): PolicyDto | undefined {
  const given = Object.entries({
    ...policy,
    grants: policy.grants && [policy.grants].flat(),
  }).filter(
    ([key, value]) =>
      value !== undefined && !isDeepStrictEqual(value, DEFAULTS[key as keyof PolicyDto]),
  );
  return given.length > 0 ? Object.fromEntries(given) : undefined;
}

/** As it is shown: every field, in a form that can be sent back unchanged. */
export function withDefaults(policy?: PolicyDto): Record<keyof PolicyDto, unknown> {
  return { ...DEFAULTS, ...withoutDefaults(policy) };
}

/** As the sandbox takes it. */
export function enforceable({ memory, disk, grants, ...rest }: PolicyDto = {}): Policy {
  return {
    ...rest,
    ...(memory !== undefined && { memory: parseSize(memory) }),
    ...(disk !== undefined && { disk: parseSize(disk) }),
    ...(grants !== undefined && { grants: [grants].flat() }),
  };
}

/** Whether it opens anything that the default policy keeps shut. */
export function isPrivileged({ grants, secrets, network }: PolicyDto = {}): boolean {
  return grants !== undefined || secrets !== undefined || Array.isArray(network);
}
