import { readFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { sha256 } from '../../src/common/sha256';
import { startPackageIndex } from '../../test/support/package-index';
import type { Benchmark } from '../support/benchmark';
import { BOX_VERSIONS, startBox } from '../support/box';
import {
  ALONE,
  BUSY,
  type Contender,
  contest,
  labelled,
  latency,
  rate,
  WARM_UP_SECONDS,
} from '../support/contest';
import { measure } from '../support/load';
import { FORMS } from '../support/mcp-client';
import { installNewest } from '../support/peers';
import { report } from '../support/targets';
import { installProxies, startProxy } from './proxies';

const SERVERS = {
  stdio_sdk_server: 'A server on the Python SDK',
  stdio_server: 'A server with no library',
};

/** Adds the module as a published server, from a wheel of the benchmark's own. */
async function startInBox(module: string, home: string): Promise<Contender[]> {
  const names = [...Object.keys(SERVERS), 'mcp_server'].map((name) => `${name}.py`);
  const files = Object.fromEntries(
    names.map((name) => [name, readFileSync(join('bench', 'peers', name), 'utf8')]),
  );
  // The Box keeps an environment by its versions.
  const version = `1.${parseInt(sha256(JSON.stringify(files)).slice(0, 6), 16)}`;
  const index = await startPackageIndex();
  try {
    index.publish({ name: 'box_bench_server', version, requires: ['mcp'], files });
    const box = await startBox(home, { UV_INDEX: index.url });
    const source = JSON.stringify({ source: 'pypi:box-bench-server', entry: module });
    await box.admin('PUT', '/tools/server/source', source);
    return labelled(
      '',
      FORMS.map((form) => box.endpoint(form)),
    );
  } finally {
    await index.stop();
  }
}

/** The same stdio server behind the Box, in its sandbox, and behind `mcp-proxy` in none. */
export const servers: Benchmark = async (options) => {
  const sdk = await installNewest('mcp', [], ['mcp']);
  const proxies = await installProxies();
  const comparisons = [];
  for (const [module, title] of Object.entries(SERVERS)) {
    const ours = await startInBox(module, join(options.scratch, module));
    const command = [sdk.python, '-B', resolve('bench', 'peers', `${module}.py`)];
    const theirs = [];
    for (const proxy of proxies) theirs.push(await startProxy(proxy, command));
    const all = [...ours, ...theirs.flat()];
    for (const { endpoint } of all) await measure(endpoint, { ...BUSY, seconds: WARM_UP_SECONDS });
    const busy = await contest(BUSY, all, options);
    const alone = await contest(ALONE, all, options);
    comparisons.push(
      ...theirs.map((proxy) => rate(`${title}, 16 connections`, busy(ours), busy(proxy), 1)),
      latency('The same, one connection: p50', alone(ours), alone(theirs.flat())),
    );
  }
  console.log([BOX_VERSIONS, sdk.versions, ...proxies.map(({ versions }) => versions)].join('\n'));
  console.log(`Median (range) of ${options.rounds} rounds of ${options.seconds} s.`);
  return report(comparisons);
};
