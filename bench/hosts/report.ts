import { median } from '../support/statistics';

export const FLEET_SIZE = 200;

/** Milliseconds, one figure from each round. */
export type RunTimes = Record<'stdio' | 'http' | 'peer', number[]>;
export interface Listing extends Record<'one' | 'fleet' | 'cached' | 'sshG', number[]> {
  cacheStartedProcess: boolean;
}

export interface Verdict {
  readonly text: string;
  readonly met: boolean;
}

/** A Markdown table of medians, each with the range of its rounds. */
export function table(run: RunTimes, listing: Listing): string {
  const rows = Object.entries({
    'echo hi: MCP Box, stdio': run.stdio,
    'echo hi: MCP Box, HTTP': run.http,
    'echo hi: ssh-mcp': run.peer,
    'list_hosts: 1 silent host': listing.one,
    [`list_hosts: ${FLEET_SIZE} hosts, half silent`]: listing.fleet,
    [`list_hosts: ${FLEET_SIZE} hosts, cached`]: listing.cached,
    [`ssh -G: ${FLEET_SIZE} hosts`]: listing.sshG,
  }).map(([name, times]) => {
    const range = [Math.min(...times), Math.max(...times)].map((ms) => ms.toFixed(1)).join('-');
    return [name, `${median(times).toFixed(1)} (${range})`];
  });
  return [['Call', 'ms'], ['---', '---'], ...rows]
    .map(([name = '', time = '']) => `| ${name.padEnd(34)} | ${time.padEnd(22)} |`)
    .join('\n');
}

export function verdicts(run: RunTimes, listing: Listing): Verdict[] {
  const box = Math.max(median(run.stdio), median(run.http));
  const toPeer = box / median(run.peer);
  const fleet = median(listing.fleet);
  const budget = 3 * median(listing.one) + median(listing.sshG);
  const started = listing.cacheStartedProcess;
  return [
    verdict(`run: ${toPeer.toFixed(2)}x ssh-mcp. At most a third`, toPeer <= 1 / 3),
    verdict(`list_hosts: ${fleet.toFixed(0)} ms. Under ${budget.toFixed(0)} ms`, fleet < budget),
    verdict('list_hosts from the cache starts no process', !started),
  ];
}

function verdict(claim: string, met: boolean): Verdict {
  return { text: `${claim}: ${met ? 'met' : 'MISSED'}`, met };
}
