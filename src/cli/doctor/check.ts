export interface Finding {
  readonly status: 'ok' | 'warning' | 'failed' | 'skipped';
  /** What was found, and for a failure its remedy. */
  readonly detail: string;
}

/** Returns a finding, or just the detail on success. A thrown error counts as a failure. */
export type Probe = () => Promise<Finding | string>;

/** Runs a probe, reports it, and says whether later ones can build on it. */
export type Check = (name: string, probe: Probe) => Promise<boolean>;

export function sandboxFinding({
  name,
  problem,
  warnings,
}: {
  name: string;
  problem?: string;
  warnings: readonly string[];
}): Finding {
  if (problem) return { status: 'failed', detail: problem };
  return { status: warnings.length > 0 ? 'warning' : 'ok', detail: [name, ...warnings].join('\n') };
}
