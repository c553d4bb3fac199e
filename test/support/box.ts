import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import type { Client } from '@modelcontextprotocol/client';
import { connectClient, type ConnectOptions, type TransportName } from './client';
import { freePortPair } from './ports';
import { startVariant } from './variant';

export { textOf, toolNames, TRANSPORTS } from './client';

const ROOT = resolve(__dirname, '..', '..');
export const MAIN = join(ROOT, 'dist', 'main.js');

export interface BoxOptions {
  /** A variable that is set to undefined is removed. */
  env?: Record<string, string | undefined>;
  /** A home that the test prepared; `stop` removes it too. */
  home?: string;
  args?: string[];
  /** An installed `mcp-box` to run instead of the checkout's build. */
  executable?: string;
}

export function tempDirectory() {
  return mkdtempSync(join(tmpdir(), 'box-test-'));
}

/** The developer's own settings stay out; their package index and certificates stay in. */
function environment(home: string, overrides: BoxOptions['env']) {
  const own = /^(MCP_BOX_|HOSTOPS_MCP_|SANDBOX_MODE|STORE_IN_FILE|DB_|DATABASE_URL|E2B_|OTEL_)/;
  const all = {
    ...Object.fromEntries(Object.entries(process.env).filter(([name]) => !own.test(name))),
    MCP_BOX_HOME: home,
    MCP_BOX_CACHE_DIR: join(ROOT, 'node_modules', '.cache', 'mcp-box-tests'),
    // No test may reach the real sites, and few want their tools in a list.
    HOSTOPS_MCP_LLMS_BUILTIN: 'false',
    MCP_BOX_TOOLSETS: 'tools,hostops',
    ...overrides,
  };
  return Object.fromEntries(Object.entries(all).filter(([, value]) => value !== undefined));
}

/** A real `mcp-box serve` process with a home and ports of its own. */
export class Box {
  readonly home: string;
  readonly env: Record<string, string>;
  private child!: ChildProcess;
  private exited!: Promise<unknown[]>;
  private terminal = '';
  private clients: Client[] = [];

  constructor(
    readonly mcpPort: number,
    private readonly options: BoxOptions,
    private readonly stopVariant?: () => Promise<unknown>,
  ) {
    this.home = options.home ?? tempDirectory();
    this.env = environment(this.home, options.env) as Record<string, string>;
  }

  get adminPort() {
    return this.mcpPort + 1;
  }

  get pid() {
    return this.child.pid!;
  }

  get adminKey() {
    const file = join(this.home, 'config', 'admin.key');
    return this.env.MCP_BOX_ADMIN_KEY ?? readFileSync(file, 'utf8').trim();
  }

  /** All that the server has printed, over all its starts. */
  output() {
    return this.terminal;
  }

  /** Rejects with the server's output where it ends instead of serving. */
  async start() {
    const from = this.terminal.length;
    const { executable } = this.options;
    const [command, ...script] = executable ? [executable] : [process.execPath, MAIN];
    const args = [...script, 'serve', '--port', String(this.mcpPort), ...(this.options.args ?? [])];
    this.child = spawn(command!, args, { cwd: this.home, env: this.env });
    this.exited = once(this.child, 'close');
    await new Promise<void>((serving, failed) => {
      for (const stream of [this.child.stdout!, this.child.stderr!]) {
        stream.setEncoding('utf8').on('data', (text: string) => {
          this.terminal += text;
          if (text.includes('"mcpServers"')) serving();
        });
      }
      void this.exited.then(([code]) =>
        failed(new Error(`The server ended with status ${code}:\n${this.terminal.slice(from)}`)),
      );
    });
  }

  /** Sends the signal, and resolves to the exit status. */
  async kill(signal: NodeJS.Signals = 'SIGKILL') {
    this.child.kill(signal);
    return (await this.exited)[0];
  }

  async restart() {
    await this.kill('SIGTERM');
    await this.start();
  }

  async stop() {
    await Promise.all(this.clients.splice(0).map((client) => client.close()));
    await this.kill('SIGTERM');
    await this.stopVariant?.();
    rmSync(this.home, { recursive: true, force: true });
  }

  async connect(transport: TransportName = 'http-session', options: ConnectOptions = {}) {
    const server = { mcpPort: this.mcpPort, main: this.options.executable ?? MAIN, env: this.env };
    const client = await connectClient(transport, server, options);
    this.clients.push(client);
    return client;
  }

  /** A request to the admin port, with no key unless `init` has one. */
  admin(path: string, init?: RequestInit) {
    return fetch(`http://127.0.0.1:${this.adminPort}${path}`, init);
  }

  /** A request to /api/v1, with the admin key unless another, or null for none, is given. */
  async api(
    method: string,
    path: string,
    body?: unknown,
    options: { key?: string | null; headers?: object } = {},
  ) {
    const { key = this.adminKey } = options;
    const isJson = typeof body === 'object';
    const response = await this.admin(`/api/v1${path}`, {
      method,
      body: isJson ? JSON.stringify(body) : (body as string),
      headers: {
        ...(key && { Authorization: `Bearer ${key}` }),
        ...(isJson && { 'Content-Type': 'application/json' }),
        ...options.headers,
      },
    });
    const text = await response.text();
    return { status: response.status, headers: response.headers, body: text && JSON.parse(text) };
  }

  /** The same, but throws unless it succeeds, and resolves to the body. */
  async must(...request: Parameters<Box['api']>) {
    const { status, body } = await this.api(...request);
    if (status >= 300) throw new Error(`${request[0]} ${request[1]}: ${status} ${body.error}`);
    return body;
  }

  setPolicy(name: string, policy: object) {
    return this.must('PUT', `/tools/${encodeURIComponent(name)}/policy`, policy);
  }

  setSecret(name: string, value: string) {
    return this.must('PUT', `/secrets/${name}`, { value });
  }

  add(name: string, code: string | Uint8Array) {
    return this.oldRoute('add', name, code);
  }

  remove(name: string) {
    return this.oldRoute('remove', name);
  }

  async mustAdd(name: string, code: string | Uint8Array) {
    const reply = await this.add(name, code);
    if (reply.result !== 0) throw new Error(`Adding ${name} failed: ${reply.error}`);
    return reply;
  }

  /** Adds or replaces a project, a published server or a remote server. Only a client with a key sees it. */
  putSource(name: string, request: object, query = '') {
    return this.api('PUT', `/tools/${encodeURIComponent(name)}/source${query}`, request);
  }

  mustPutSource(name: string, request: object, query = '') {
    return this.must('PUT', `/tools/${encodeURIComponent(name)}/source${query}`, request);
  }

  private async oldRoute(verb: string, name: string, body?: any): Promise<any> {
    const path = `/${verb}_mcp_tool/?mcp_tool_name=${encodeURIComponent(name)}`;
    const headers = { Authorization: `Bearer ${this.adminKey}` };
    return (await this.admin(path, { method: 'POST', headers, body })).json();
  }
}

export async function startBox(options: BoxOptions = {}) {
  const home = options.home ?? tempDirectory();
  const variant = await startVariant(home);
  const env = { ...variant.env, ...options.env };
  const box = new Box(await freePortPair(), { ...options, home, env }, variant.stop);
  try {
    await box.start();
  } catch (error) {
    await variant.stop?.();
    if (!options.home) rmSync(box.home, { recursive: true, force: true });
    throw error;
  }
  return box;
}
