import { execFile } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { promisify } from 'node:util';
import { freePortPair } from '../../test/support/ports';
import { type Contender, labelled } from '../support/contest';
import { type Form, FORMS } from '../support/mcp-client';
import { installNewest } from '../support/peers';
import { startServer } from '../support/processes';

/** A program that serves a stdio server over HTTP, with no sandbox. */
export interface Proxy {
  readonly name: string;
  readonly versions: string;
  readonly command: readonly [string, ...string[]];
  readonly forms: readonly Form[];
}

/** PyPI and npm each have a project named mcp-proxy. */
export async function installProxies(): Promise<Proxy[]> {
  const { python, versions } = await installNewest('mcp-proxy', [], ['mcp-proxy', 'mcp']);
  const prefix = resolve('.venv', 'peers', 'mcp-proxy-npm');
  const options = ['--prefix', prefix, '--ignore-scripts', '--no-audit', '--no-fund'];
  await promisify(execFile)('npm', ['install', ...options, 'mcp-proxy@latest']);
  const modules = join(prefix, 'node_modules');
  const manifest = readFileSync(join(modules, 'mcp-proxy', 'package.json'), 'utf8');
  return [
    {
      name: "PyPI's mcp-proxy",
      versions,
      command: [join(dirname(python), 'mcp-proxy'), '--log-level', 'CRITICAL'],
      forms: ['2025 sessionless', '2025 session'],
    },
    {
      name: "npm's mcp-proxy",
      versions: `mcp-proxy ${(JSON.parse(manifest) as { version: string }).version} from npm`,
      command: [join(modules, '.bin', 'mcp-proxy'), '--no-eventStore'],
      forms: FORMS,
    },
  ];
}

/** With sessions and without, which is a setting of the whole proxy. */
export async function startProxy(proxy: Proxy, server: readonly string[]): Promise<Contender[]> {
  const [command, ...options] = proxy.command;
  const env = { PATH: process.env.PATH };
  const start = async (...more: string[]): Promise<number[]> => {
    const port = await freePortPair();
    const args = [...options, '--host', '127.0.0.1', '--port', `${port}`, ...more, '--', ...server];
    await startServer(command, args, `http://127.0.0.1:${port}/`, { env });
    return [port];
  };
  const [stateful, stateless] = [await start(), await start('--stateless')];
  return labelled(
    proxy.name,
    proxy.forms.map((form) => ({ form, ports: form === '2025 session' ? stateful : stateless })),
  );
}
