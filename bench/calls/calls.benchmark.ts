import { availableParallelism } from 'node:os';
import { join } from 'node:path';
import type { Benchmark } from '../support/benchmark';
import { ADD_TOOL, BOX_VERSIONS, startBox } from '../support/box';
import { type Load, measure, type Measurement } from '../support/load';
import { type Endpoint, FORMS } from '../support/mcp-client';
import { Peer } from '../support/peers';
import { Rounds } from '../support/rounds';
import { best, type Comparison, describe, report, type Series } from '../support/targets';

const SPIN_TOOL = `@mcp.tool
def spin(a: int, b: int) -> int:
    return a + b + sum(n % 2 for n in range(200_000)) - 100_000
`;

interface Contender {
  readonly label: string;
  readonly endpoint: Endpoint;
}

type Work = Omit<Load, 'seconds'>;

/** A server has rested for most of a round, and has given back memory and compiled code meanwhile. */
const WAKING_SECONDS = 0.4;

const BUSY = { tool: 'add', connections: 16 };
const ALONE = { tool: 'add', connections: 1 };
const LIGHT = { ...ALONE, pauseMs: 20 };
const SPINNING = { tool: 'spin', connections: 4 };

const labelled = (name: string, endpoints: readonly Endpoint[]): Contender[] =>
  endpoints.map((endpoint) => ({
    label: [name, endpoint.form].filter(Boolean).join(', '),
    endpoint,
  }));

/** The cost of a tool call, on the Box in its sandbox and on its peers in none. */
export const calls: Benchmark = async ({ rounds: count, seconds, scratch }) => {
  const peers = await Peer.installAll();
  const boxWith = async (home: string, code: string, policy?: object): Promise<Contender[]> => {
    const box = await startBox(join(scratch, home));
    await box.upload(home, code, policy);
    return labelled(
      '',
      FORMS.map((form) => box.endpoint(form)),
    );
  };
  const rounds = new Rounds();
  const series = (
    figure: keyof Measurement,
    contenders: readonly Contender[],
    work: Work,
  ): Series[] =>
    contenders.map(({ label, endpoint }) =>
      rounds.add(label, async () => {
        await measure(endpoint, { ...work, seconds: WAKING_SECONDS });
        return (await measure(endpoint, { ...work, seconds }))[figure];
      }),
    );
  // The form hardly counts where the tool's own cost is large, so one of them stands for all.
  const inOneForm = (contenders: readonly Contender[]): Contender[] =>
    contenders.filter(({ endpoint }) => endpoint.form === '2026-07-28');

  const warm = await boxWith('warm', ADD_TOOL + SPIN_TOOL);
  const fresh = await boxWith('fresh', ADD_TOOL, { isolation: 'fresh' });
  const [single, perCore, libraries]: [
    Contender[],
    Contender[],
    { name: string; ours: Series[]; theirs: Series[] }[],
  ] = [[], [], []];
  for (const peer of peers) {
    const direct = labelled(peer.name, await peer.endpoints());
    single.push(...direct);
    perCore.push(
      ...labelled(peer.name, await peer.endpoints({ processes: availableParallelism() })),
    );
    const hosted = await boxWith(peer.name, peer.code);
    libraries.push({
      name: peer.name,
      ours: series('callsPerSecond', hosted, BUSY),
      theirs: series('callsPerSecond', direct, BUSY),
    });
  }

  const rates = {
    warm: series('callsPerSecond', warm, BUSY),
    fresh: series('callsPerSecond', fresh.slice(0, 1), BUSY),
    single: libraries.flatMap(({ theirs }) => theirs),
    perCore: series('callsPerSecond', perCore, BUSY),
  };
  const alone = { warm: series('p50Ms', warm, ALONE), single: series('p50Ms', single, ALONE) };
  const light = {
    fresh: series('p50Ms', fresh.slice(0, 1), LIGHT),
    single: series('p50Ms', single, LIGHT),
  };
  const [spinWarm = [], spinSingle = [], spinPerCore = []] = [warm, single, perCore].map((each) =>
    series('callsPerSecond', inOneForm(each), SPINNING),
  );
  await rounds.run(count);

  const rate = (work: string, ours: Series[], theirs: Series[], atLeast?: number): Comparison => ({
    work,
    unit: 'calls/s',
    ours: best(ours, 'highest'),
    theirs: best(theirs, 'highest'),
    bound: atLeast === undefined ? undefined : { atLeast },
  });
  const latency = (work: string, ours: Series[], theirs: Series[], atMost: number): Comparison => ({
    work,
    unit: 'ms',
    ours: best(ours, 'lowest'),
    theirs: best(theirs, 'lowest'),
    bound: { atMost },
  });

  console.log([BOX_VERSIONS, ...peers.map(({ versions }) => versions)].join('\n'));
  console.log(`Median (range) of ${count} rounds of ${seconds} s. Box-style add, in each form:`);
  for (const each of rates.warm) console.log(`- ${describe(each, 'calls/s')}`);
  for (const each of alone.warm) console.log(`- ${describe(each, 'ms')}`);
  return report([
    rate('Box-style `add`, 16 connections', rates.warm, rates.single, 6),
    latency('The same, one connection: p50', alone.warm, alone.single, 0.333),
    ...libraries.map(({ name, ours, theirs }) =>
      rate(`The file of \`${name}\`, unchanged`, ours, theirs, 1.3),
    ),
    rate('`isolation: "fresh"`', rates.fresh, rates.single, 0.8),
    latency('The same, with 20 ms between calls: p50', light.fresh, light.single, 1),
    rate('A CPU-bound tool', spinWarm, spinSingle, 1.7),
    rate('`add`, beside a peer process for each core', rates.warm, rates.perCore),
    ...libraries.map(({ name, ours }) =>
      rate(
        `The file of \`${name}\`, beside the same`,
        ours,
        rates.perCore.filter(({ label }) => label.startsWith(name)),
      ),
    ),
    rate('`fresh`, beside the same', rates.fresh, rates.perCore),
    rate('The CPU-bound tool, beside the same', spinWarm, spinPerCore),
  ]);
};
