import type { Benchmark } from '../support/benchmark';
import { BOX_VERSIONS } from '../support/box';
import {
  ALONE,
  BUSY,
  type Contender,
  contest,
  latency,
  rate,
  WARM_UP_SECONDS,
  type Work,
} from '../support/contest';
import { measure } from '../support/load';
import { Peer } from '../support/peers';
import { describe, report } from '../support/targets';
import { startContenders } from './contenders';

const SPINNING: Work = { tool: 'spin', connections: 4, figure: 'callsPerSecond' };
const LIGHT: Work = { ...ALONE, pauseMs: 20 };

/** The form hardly counts where the tool's own cost is large, so one of them stands for all. */
function inOneForm(contenders: readonly Contender[]): Contender[] {
  return contenders.filter(({ endpoint }) => endpoint.form === '2026-07-28');
}

/** The cost of a tool call, on the Box in its sandbox and on its peers in none. */
export const calls: Benchmark = async (options) => {
  const peers = await Peer.installAll();
  const { warm, fresh, libraries } = await startContenders(peers, options.scratch);
  const single = libraries.flatMap(({ direct }) => direct);
  const perCore = libraries.flatMap((library) => library.perCore);
  const ofLibraries = libraries.flatMap((each) => [
    ...each.direct,
    ...each.hosted,
    ...each.perCore,
  ]);

  for (const { endpoint } of [...warm, ...single, ...libraries.flatMap(({ hosted }) => hosted)]) {
    await measure(endpoint, { ...BUSY, seconds: WARM_UP_SECONDS });
  }
  const busy = await contest(BUSY, [...warm, ...ofLibraries, ...fresh], options);
  const alone = await contest(ALONE, [...warm, ...single], options);
  const light = await contest(LIGHT, [...fresh, ...single], options);
  const spinning = await contest(SPINNING, inOneForm([...warm, ...single, ...perCore]), options);

  console.log([BOX_VERSIONS, ...peers.map(({ versions }) => versions)].join('\n'));
  console.log(`Median (range) of ${options.rounds} rounds of ${options.seconds} s.`);
  console.log('Box-style add, in each form:');
  for (const each of busy(warm)) console.log(`- ${describe(each, 'calls/s')}`);
  for (const each of alone(warm)) console.log(`- ${describe(each, 'ms')}`);
  return report([
    rate('Box-style `add`, 16 connections', busy(warm), busy(single), 3),
    latency('The same, one connection: p50', alone(warm), alone(single)),
    ...libraries.map(({ name, hosted, direct }) =>
      rate(`The file of \`${name}\`, unchanged`, busy(hosted), busy(direct), 1),
    ),
    rate('`isolation: "fresh"`', busy(fresh), busy(single)),
    latency('The same, with 20 ms between calls: p50', light(fresh), light(single)),
    rate('A CPU-bound tool', spinning(warm), spinning(single), 1.7),
    rate('`add`, beside a peer process for each core', busy(warm), busy(perCore)),
    ...libraries.map((each) =>
      rate(`The file of \`${each.name}\`, beside the same`, busy(each.hosted), busy(each.perCore)),
    ),
    rate('`fresh`, beside the same', busy(fresh), busy(perCore)),
    rate('The CPU-bound tool, beside the same', spinning(warm), spinning(perCore)),
  ]);
};
