import { execFile } from 'node:child_process';
import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import { promisify } from 'node:util';
import type { Contender } from './benchmark';
import { freePort, startServer } from './processes';

const run = promisify(execFile);

export const PEERS = ['mcp', 'fastmcp'] as const;
type Peer = (typeof PEERS)[number];

const HTTP_STACK = ['uvicorn', 'uvloop', 'httptools'];
const UVICORN_OPTIONS = [
  ...['--app-dir', 'bench/peers', '--host', '127.0.0.1', '--factory'],
  ...['--loop', 'uvloop', '--http', 'httptools', '--log-level', 'critical'],
  ...['--no-access-log', '--no-proxy-headers', '--no-server-header', '--no-date-header'],
  ...['--timeout-keep-alive', '60', '--timeout-graceful-shutdown', '2'],
];

/** Installs the newest release of a peer, and serves `bench/peers/<peer>_server.py` with it. */
export async function startPeer(peer: Peer, workers: number): Promise<Contender> {
  const python = await install(peer);
  const serve = async (factory: string): Promise<number> => {
    const port = await freePort();
    const app = [`${peer}_server:${factory}`, '--port', `${port}`, '--workers', `${workers}`];
    const args = ['-m', 'uvicorn', ...app, ...UVICORN_OPTIONS];
    await startServer(python, args, `http://127.0.0.1:${port}/`);
    return port;
  };
  // Keeping sessions is a setting of the whole server.
  const stateless = await serve('stateless_app');
  const stateful = await serve('stateful_app');
  return {
    name: peer,
    versions: await versions(python, [...new Set([peer, 'mcp', ...HTTP_STACK])]),
    portFor: (form) => (form === '2025 session' ? stateful : stateless),
  };
}

/** Each peer has an environment of its own, so that neither holds the other's version back. */
async function install(peer: Peer): Promise<string> {
  const directory = resolve('.venv', 'peers', peer);
  const python = `${directory}/bin/python`;
  if (!existsSync(`${directory}/bin/pip`)) await run('python3', ['-m', 'venv', directory]);
  const upgrade = ['install', '--quiet', '--upgrade', '--upgrade-strategy', 'eager'];
  await run(python, ['-m', 'pip', ...upgrade, peer, ...HTTP_STACK]);
  return python;
}

async function versions(python: string, packages: string[]): Promise<string> {
  const { stdout } = await run(python, ['bench/peers/versions.py', ...packages]);
  return stdout.trim();
}
