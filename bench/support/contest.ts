import type { Options } from './benchmark';
import { type Load, measure, type Measurement } from './load';
import type { Endpoint } from './mcp-client';
import { Rounds } from './rounds';
import { best, type Comparison, type Series } from './targets';

/** One server, in one form. */
export interface Contender {
  readonly label: string;
  readonly endpoint: Endpoint;
}

export interface Work extends Omit<Load, 'seconds'> {
  readonly figure: keyof Measurement;
}

export const BUSY: Work = { tool: 'add', connections: 16, figure: 'callsPerSecond' };
export const ALONE: Work = { tool: 'add', connections: 1, figure: 'p50Ms' };

/** A server that has rested while the others ran has cold caches, and has given back memory. */
const WAKING_SECONDS = 0.4;
/** V8 optimises a server's code during its first tens of thousands of calls. */
export const WARM_UP_SECONDS = 3;

/** Sets the contenders against each other at one work. Returns the way to their figures. */
export async function contest(
  work: Work,
  contenders: readonly Contender[],
  { rounds: count, seconds }: Options,
): Promise<(some: readonly Contender[]) => Series[]> {
  const rounds = new Rounds();
  const all = contenders.map((contender) => ({
    contender,
    series: rounds.add(contender.label, async () => {
      await measure(contender.endpoint, { ...work, seconds: WAKING_SECONDS });
      return (await measure(contender.endpoint, { ...work, seconds }))[work.figure];
    }),
  }));
  await rounds.run(count);
  return (some) =>
    all.filter(({ contender }) => some.includes(contender)).map(({ series }) => series);
}

export function labelled(name: string, endpoints: readonly Endpoint[]): Contender[] {
  return endpoints.map((endpoint) => ({
    label: [name, endpoint.form].filter(Boolean).join(', '),
    endpoint,
  }));
}

export function rate(work: string, ours: Series[], theirs: Series[], atLeast?: number): Comparison {
  const bound = atLeast === undefined ? undefined : { atLeast };
  return {
    work,
    unit: 'calls/s',
    ours: best(ours, 'highest'),
    theirs: best(theirs, 'highest'),
    bound,
  };
}

export function latency(work: string, ours: Series[], theirs: Series[]): Comparison {
  return { work, unit: 'ms', ours: best(ours, 'lowest'), theirs: best(theirs, 'lowest') };
}
