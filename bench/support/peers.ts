import { execFile } from 'node:child_process';
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { promisify } from 'node:util';
import { freePortPair } from '../../test/support/ports';
import { type Endpoint, FORMS } from './mcp-client';
import { type Server, startServer } from './processes';

const run = promisify(execFile);

const NAMES = ['mcp', 'fastmcp'] as const;
const HTTP_STACK = ['uvicorn', 'uvloop', 'httptools'];
/** What the tools of bench/waiting import. */
const TOOL_PACKAGES = ['httpx', 'psycopg[binary]'];
/** How each library's own guide makes a server, and runs it over HTTP. */
const DEFAULT_SERVERS = {
  mcp: ['from mcp.server.mcpserver import MCPServer as Server', 'streamable-http'],
  fastmcp: ['from fastmcp import FastMCP as Server', 'http'],
} as const;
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

/** Installs a package and a fast HTTP stack in an environment of their own. */
export async function installNewest(
  name: string,
  others: readonly string[],
  shown: readonly string[],
): Promise<{ python: string; versions: string }> {
  console.error(`Installing the newest ${name}`);
  const directory = resolve('.venv', 'peers', name);
  const python = `${directory}/bin/python`;
  if (!existsSync(`${directory}/bin/pip`)) await run('python3', ['-m', 'venv', directory]);
  const upgrade = ['install', '--quiet', '--upgrade', '--upgrade-strategy', 'eager'];
  await run(python, ['-m', 'pip', ...upgrade, name, ...HTTP_STACK, ...others]);
  const { stdout } = await run(python, ['bench/peers/versions.py', ...shown]);
  return { python, versions: stdout.trim() };
}

/** The newest release of a Python library, and `bench/peers/<name>_server.py` on it. */
export class Peer {
  private constructor(
    readonly name: (typeof NAMES)[number],
    readonly versions: string,
    private readonly python: string,
  ) {}

  /** Each has an environment of its own, so that neither holds the other's version back. */
  static async installAll(): Promise<Peer[]> {
    const peers = [];
    for (const name of NAMES) {
      const shown = [...new Set([name, 'mcp', ...HTTP_STACK])];
      const { python, versions } = await installNewest(name, TOOL_PACKAGES, shown);
      peers.push(new Peer(name, versions, python));
    }
    return peers;
  }

  get code(): string {
    return readFileSync(`bench/peers/${this.name}_server.py`, 'utf8');
  }

  /** A whole file that serves the tools, which are declared on `mcp`, with default settings. */
  withDefaults(tools: string): string {
    const [imports, transport] = DEFAULT_SERVERS[this.name];
    const serve = `mcp.run(transport="${transport}", port=int(os.environ.get("PORT", 8000)))`;
    const main = `if __name__ == "__main__":\n    ${serve}\n`;
    return `import os\n${imports}\nmcp = Server("bench")\n${tools}\n${main}`;
  }

  /** Writes that file to `path` and runs it. Returns its port. */
  async runWithDefaults(tools: string, path: string, env: NodeJS.ProcessEnv): Promise<number> {
    const port = await freePortPair();
    writeFileSync(path, this.withDefaults(tools));
    // The check for a newer version would go to the internet.
    const variables = { ...env, PORT: `${port}`, FASTMCP_CHECK_FOR_UPDATES: 'off' };
    await startServer(this.python, [path], `http://127.0.0.1:${port}/`, { env: variables });
    return port;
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
