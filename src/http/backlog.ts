/** A healthy client has this long to take a large reply, however much else is waiting. */
const GRACE_MS = 2000;

/** What waits to be sent on one connection. */
export interface Backlog {
  readonly bytes: number;
  /** For how long something has been waiting. */
  readonly waitingMs: number;
  /** For how long the client has taken none of it. */
  readonly stalledMs: number;
}

export interface SendLimits {
  readonly sendSeconds: number;
  readonly unsentBytes: number;
}

/** The connections to close, each with the limit that it is past. The longest stalled go first. */
export function pastLimits<Each extends Backlog>(
  backlogs: readonly Each[],
  { sendSeconds, unsentBytes }: SendLimits,
): [Each, keyof SendLimits][] {
  const overdue = backlogs.filter(
    ({ waitingMs }) => waitingMs >= Math.min(GRACE_MS, sendSeconds * 1000),
  );
  let total = overdue.reduce((sum, { bytes }) => sum + bytes, 0);
  const closing: [Each, keyof SendLimits][] = [];
  for (const backlog of overdue.sort((a, b) => b.stalledMs - a.stalledMs)) {
    const isLate = backlog.stalledMs >= sendSeconds * 1000;
    if (!isLate && total <= unsentBytes) break;
    closing.push([backlog, isLate ? 'sendSeconds' : 'unsentBytes']);
    total -= backlog.bytes;
  }
  return closing;
}
