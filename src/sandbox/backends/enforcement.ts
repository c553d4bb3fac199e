import type { BackendName } from './backend-name';

const ALL = ['bwrap', 'e2b-cloud', 'e2b-self-hosted', 'local'] as const;

/** Which backends enforce what. A test keeps the table in docs/sandbox.md the same. */
export const ENFORCEMENT: readonly { guarantee: string; by: readonly BackendName[] }[] = [
  { guarantee: 'time limits', by: ALL },
  { guarantee: 'a clean set of variables', by: ALL },
  { guarantee: 'memory of each process', by: ALL },
  { guarantee: 'memory of the whole worker', by: ['bwrap'] },
  { guarantee: 'the process limit', by: ['bwrap'] },
  { guarantee: 'the size of scratch space', by: ['bwrap'] },
  { guarantee: 'file isolation', by: ['bwrap', 'e2b-cloud'] },
  { guarantee: 'process isolation', by: ['bwrap', 'e2b-cloud'] },
  { guarantee: 'network rules', by: ['bwrap'] },
  { guarantee: 'the system call filter', by: ['bwrap'] },
];

export function notEnforcedBy(backend: BackendName): string[] {
  return ENFORCEMENT.filter(({ by }) => !by.includes(backend)).map((row) => row.guarantee);
}
