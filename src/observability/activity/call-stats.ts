import type { CallEntry, CallStats } from './activity.views';

export const INTERVALS = 60;

type Sample = Pick<CallEntry, 'time' | 'outcome' | 'duration_ms'>;

/** Counts calls into equal intervals from `start` on, by when they ended. */
export function intervalsOf(
  calls: readonly Sample[],
  start: number,
  seconds: number,
): CallStats['intervals'] {
  const groups = Array.from({ length: INTERVALS }, (): Sample[] => []);
  for (const call of calls) {
    groups[Math.floor((Date.parse(call.time) + call.duration_ms - start) / 1000 / seconds)]?.push(
      call,
    );
  }
  return groups.map((group, index) => {
    const durations = group
      .filter(({ outcome }) => outcome !== 'refused')
      .map((call) => call.duration_ms)
      .sort((a, b) => a - b);
    const percentile = (share: number): number | null =>
      durations[Math.ceil(durations.length * share) - 1] ?? null;
    return {
      time: new Date(start + index * seconds * 1000).toISOString(),
      calls: group.length,
      errors: group.filter(({ outcome }) => outcome === 'error' || outcome === 'refused').length,
      p50_ms: percentile(0.5),
      p95_ms: percentile(0.95),
    };
  });
}
