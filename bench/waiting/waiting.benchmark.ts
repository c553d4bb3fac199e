import { sitesInTurn } from '../docs/many-sites';
import { compareWarmRun } from '../hosts/run';
import type { Benchmark } from '../support/benchmark';
import { BOX_VERSIONS } from '../support/box';
import { Peer } from '../support/peers';
import { report } from '../support/targets';
import { measureNaps, measureServices } from './bursts';
import { measureFlood, measureKeys, measureMemoryOfCalls } from './callers';
import { measureLargeCalls } from './large-calls';
import { measurePostgres } from './postgres';

/** Tools that wait, and many callers, with every server on its default settings. */
export const waiting: Benchmark = async (options) => {
  const peers = await Peer.installAll();
  const ssh = await compareWarmRun(options);
  const comparisons = [
    ...(await measureNaps(peers, options)),
    ...(await measureServices(peers, options)),
    ...(await measureMemoryOfCalls(options)),
    ...(await measureKeys(options)),
    ...(await measureFlood(options)),
    ...(await measureLargeCalls(options)),
    ...(await measurePostgres(options)),
    ...ssh,
    ...(await sitesInTurn(options)),
  ];
  console.log([BOX_VERSIONS, ...peers.map(({ versions }) => versions)].join('\n'));
  return report(comparisons);
};
