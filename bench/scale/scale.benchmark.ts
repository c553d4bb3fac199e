import type { Benchmark } from '../support/benchmark';
import { BOX_VERSIONS } from '../support/box';
import { Peer } from '../support/peers';
import { report } from '../support/targets';
import { measureCatalogue } from './catalogue';
import { measureFirstCall, measureMemory } from './workers';

/** Many tools, idle tools, and memory. */
export const scale: Benchmark = async (options) => {
  const peers = await Peer.installAll();
  const comparisons = [
    ...(await measureCatalogue(peers, options)),
    ...(await measureFirstCall(peers, options)),
    ...(await measureMemory(peers, options)),
  ];
  console.log([BOX_VERSIONS, ...peers.map(({ versions }) => versions)].join('\n'));
  return report(comparisons);
};
