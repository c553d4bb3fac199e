import { execFile } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { promisify } from 'node:util';
import { freePortPair } from '../../test/support/ports';
import { type Endpoint, FORMS } from './mcp-client';
import { type Server, startServer } from './processes';

const run = promisify(execFile);

const NAMES = ['mcp', 'fastmcp'] as const;
const HTTP_STACK = ['uvicorn', 'uvloop', 'httptools'];
const UVICORN_OPTIONS = [
  ...['--app-dir', 'bench/peers', '--host', '127.0.0.1', '--factory'],
  ...['--loop', 'uvloop', '--http', 'httptools', '--log-level', 'critical'],
  ...['--no-access-log', '--no-proxy-headers', '--no-server-header', '--no-date-header'],
  ...['--timeout-keep-alive', '60', '--timeout-graceful-shutdown', '2'],
];

interface Serving {
  readonly processes?: number;
  /** Further tools beside `add` and `spin`. */
  readonly fillers?: number;
}

/** The newest release of a Python library, and `bench/peers/<name>_server.py` on it. */
export class Peer {
  private constructor(
    readonly name: string,
    readonly versions: string,
    private readonly python: string,
  ) {}

  /** Each has an environment of its own, so that neither holds the other's version back. */
  static async installAll(): Promise<Peer[]> {
    const peers = [];
    for (const name of NAMES) {
      console.error(`Installing the newest ${name}`);
      const directory = resolve('.venv', 'peers', name);
      const python = `${directory}/bin/python`;
      if (!existsSync(`${directory}/bin/pip`)) await run('python3', ['-m', 'venv', directory]);
      const upgrade = ['install', '--quiet', '--upgrade', '--upgrade-strategy', 'eager'];
      await run(python, ['-m', 'pip', ...upgrade, name, ...HTTP_STACK]);
      const { stdout } = await run(python, [
        'bench/peers/versions.py',
        ...new Set([name, 'mcp', ...HTTP_STACK]),
      ]);
      peers.push(new Peer(name, stdout.trim(), python));
    }
    return peers;
  }

  get code(): string {
    return readFileSync(`bench/peers/${this.name}_server.py`, 'utf8');
  }

  async start(
    app: 'stateless_app' | 'stateful_app',
    fillers = 0,
  ): Promise<Server & { port: number }> {
    const port = await freePortPair();
    const args = ['-m', 'uvicorn', `${this.name}_server:${app}`, '--port', `${port}`];
    const env = { ...process.env, FILLERS: String(fillers) };
    return {
      port,
      ...(await startServer(
        this.python,
        [...args, ...UVICORN_OPTIONS],
        `http://127.0.0.1:${port}/`,
        { env },
      )),
    };
  }

  /** One for each form. Keeping sessions is a setting of the whole server, so there are two servers. */
  async endpoints({ processes = 1, fillers }: Serving = {}): Promise<Endpoint[]> {
    const stateless: number[] = [];
    const stateful: number[] = [];
    // With uvicorn's own --workers, one process would often accept all the connections.
    while (stateless.length < processes) {
      stateless.push((await this.start('stateless_app', fillers)).port);
      stateful.push((await this.start('stateful_app', fillers)).port);
    }
    return FORMS.map((form) => ({ form, ports: form === '2025 session' ? stateful : stateless }));
  }
}
