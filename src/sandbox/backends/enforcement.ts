import type { BackendStatus } from './sandbox-backend';

type Row = { readonly guarantee: string } & Readonly<Record<BackendStatus['name'], boolean>>;

/** What each backend enforces. A test keeps the table in docs/sandbox.md the same. */
export const ENFORCEMENT: readonly Row[] = [
  { guarantee: 'time limits', bwrap: true, local: true },
  { guarantee: 'a clean set of variables', bwrap: true, local: true },
  { guarantee: 'memory of each process', bwrap: true, local: true },
  { guarantee: 'memory of the whole worker', bwrap: true, local: false },
  { guarantee: 'the process limit', bwrap: true, local: false },
  { guarantee: 'the size of scratch space', bwrap: true, local: false },
  { guarantee: 'file isolation', bwrap: true, local: false },
  { guarantee: 'process isolation', bwrap: true, local: false },
  { guarantee: 'network rules', bwrap: true, local: false },
  { guarantee: 'the system call filter', bwrap: true, local: false },
];

export function notEnforcedBy(backend: BackendStatus['name']): string[] {
  return ENFORCEMENT.filter((row) => !row[backend]).map((row) => row.guarantee);
}
