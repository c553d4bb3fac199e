import type { Benchmark } from '../support/benchmark';
import { startBox } from '../support/box';
import { FORMS } from '../support/mcp-client';
import { PEERS, startPeer } from '../support/peers';
import { measure } from './load';
import { CONNECTIONS, table, verdict, type Series } from './report';

const WARM_UP_SECONDS = 3;
const ADD_TOOL = `@mcp.tool
def add(a: int, b: int) -> int:
    return a + b
`;

/** The cost of a tool call: `add(a, b)` on the Box and on its peers. */
export const calls: Benchmark = async ({ rounds, seconds, peerWorkers, scratch }) => {
  console.error('Starting the Box');
  const box = await startBox(scratch, 'add', ADD_TOOL);
  const contenders = [box];
  for (const peer of PEERS) {
    console.error(`Installing and starting the newest ${peer}`);
    contenders.push(await startPeer(peer, peerWorkers));
  }
  const entries = contenders.flatMap((contender) =>
    FORMS.map((form) => {
      const series: Series = { server: contender.name, form, callsPerSecond: [], p50Ms: [] };
      return { port: contender.portFor(form), form, series };
    }),
  );

  console.error('Warming up');
  for (const { port, form } of entries) await measure(port, form, CONNECTIONS, WARM_UP_SECONDS);

  for (let round = 1; round <= rounds; round++) {
    console.error(`Round ${round} of ${rounds}`);
    // The order alternates, so that a drift in the machine's speed favours nobody.
    for (const { port, form, series } of round % 2 ? entries : entries.toReversed()) {
      series.callsPerSecond.push((await measure(port, form, CONNECTIONS, seconds)).callsPerSecond);
      series.p50Ms.push((await measure(port, form, 1, seconds)).p50Ms);
    }
  }

  const results = entries.map(({ series }) => series);
  const { text, met } = verdict(results, box.name);
  const versions = contenders.map((contender) => contender.versions).join('\n');
  const method = `Median (range) of ${rounds} rounds of ${seconds} s. uvicorn workers: ${peerWorkers}.`;
  console.log(['', versions, method, table(results), text].join('\n\n'));
  return met;
};
