import { spawnSync } from 'node:child_process';
import { startHosts } from '../../test/support/ssh-hosts/hosts';
import type { Benchmark } from '../support/benchmark';
import { measureListing } from './listing';
import { table, verdicts } from './report';
import { measureRun } from './run';
import { installSshMcp } from './ssh-mcp';
import { withBox } from './with-box';

/** The cost of `run` beside bare ssh and ssh-mcp, and of `list_hosts` on many hosts. */
export const hosts: Benchmark = async (options) => {
  const { rounds, seconds, scratch } = options;
  const rig = await startHosts();
  try {
    console.error('Installing the newest ssh-mcp');
    const peerVersion = await installSshMcp();
    const run = await withBox(rig, scratch, (box) => measureRun(rig, box, options));
    const listing = await withBox(rig, scratch, (box) => measureListing(rig, box, rounds));

    const openSsh = String(spawnSync('ssh', ['-V']).stderr).split(/[ ,]/)[0];
    const versions = `${openSsh}, ssh-mcp ${peerVersion}, Node ${process.versions.node}`;
    const method = `Median (range). run: ${rounds} rounds of ${seconds} s; list_hosts: ${listing.fleet.length} rounds.`;
    const outcomes = verdicts(run, listing);
    const summary = outcomes.map(({ text }) => text).join('\n');
    console.log(['', versions, method, table(run, listing), summary].join('\n\n'));
    return outcomes.every(({ met }) => met);
  } finally {
    await rig.stop();
  }
};
