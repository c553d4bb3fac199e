import type { StoredCall } from '../../storage/calls/stored-calls.repository';

/** Each record counts as this much on top of its result, which also limits the number of records. */
const RECORD_BYTES = 32 * 1024;

/**
 * The finished calls to delete: expired ones, then the oldest of the caller who stores the most,
 * until the rest fit.
 */
export function callsToDrop(
  finished: readonly StoredCall[],
  limits: { keptSeconds: number; keptBytes: number },
  now: number,
): string[] {
  const dropped: string[] = [];
  const owners = new Map<string, { bytes: number; calls: StoredCall[] }>();
  const sizeOf = (call: StoredCall): number => Math.max(RECORD_BYTES, call.result_bytes ?? 0);
  let total = 0;
  for (const call of finished.toSorted((a, b) => b.updated_at.localeCompare(a.updated_at))) {
    if (now - Date.parse(call.updated_at) > limits.keptSeconds * 1000) {
      dropped.push(call.id);
      continue;
    }
    const owner = owners.get(call.owner.id) ?? { bytes: 0, calls: [] };
    owners.set(call.owner.id, owner);
    owner.calls.push(call);
    owner.bytes += sizeOf(call);
    total += sizeOf(call);
  }
  while (total > limits.keptBytes) {
    const largest = [...owners.values()].reduce((most, each) =>
      each.bytes > most.bytes ? each : most,
    );
    const oldest = largest.calls.pop() as StoredCall;
    largest.bytes -= sizeOf(oldest);
    total -= sizeOf(oldest);
    dropped.push(oldest.id);
  }
  return dropped;
}
