import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { Kernel } from './e2b/kernel';

export type E2bForm = 'cloud' | 'self-hosted';

const API_KEY = `e2b_${'0123456789'.repeat(4)}`;
const SHARED_CACHE = join(__dirname, '..', '..', 'node_modules', '.cache', 'mcp-box-tests', 'e2b');

interface Sandbox {
  kernel: Kernel;
  token?: string;
  expiry?: NodeJS.Timeout;
}

/**
 * E2B's control API and code interpreter on one loopback port. It isolates nothing, and its
 * sandboxes share a package cache, as if their template held it.
 */
export class E2bStandIn {
  readonly sandboxes = new Map<string, Sandbox>();
  readonly contexts = new Map<string, Kernel>();
  /** The body of each request that made a sandbox. */
  readonly created: any[] = [];
  /** The statuses with which the next requests for a path are refused. */
  readonly refusals: Record<string, number[]> = {};
  renewals = 0;
  /** Decides on each change of a sandbox's network rules, with a status. Nothing enforces the rules. */
  onNetworkUpdate: (rules: any, kernel: Kernel) => number = () => 204;
  /** For the kernels that start from now on. */
  kernelEnv: NodeJS.ProcessEnv = { ...process.env, XDG_CACHE_HOME: SHARED_CACHE };
  private readonly server = createServer((request, response) => {
    this.route(request, response).catch((error: Error) => response.destroy(error));
  });

  async start() {
    this.server.keepAliveTimeout = 640_000;
    await once(this.server.listen(0, '127.0.0.1'), 'listening');
    return this;
  }

  /** The settings that point a server here, and nowhere else. */
  env(form: E2bForm): Record<string, string> {
    const { port } = this.server.address() as AddressInfo;
    const url = `http://127.0.0.1:${port}`;
    const common = { SANDBOX_MODE: 'e2b', E2B_API_URL: url };
    return form === 'cloud'
      ? { ...common, E2B_API_KEY: API_KEY, E2B_SANDBOX_URL: url }
      : { ...common, E2B_JUPYTER_HOST: '127.0.0.1', E2B_JUPYTER_PORT: String(port) };
  }

  get kernels() {
    return this.sandboxes.size + this.contexts.size;
  }

  /** Ends every sandbox and context behind its owner's back. */
  async expireAll() {
    await Promise.all([
      ...[...this.sandboxes.keys()].map((id) => this.kill(id)),
      ...[...this.contexts.keys()].map((id) => this.removeContext(id, 'SIGKILL')),
    ]);
  }

  async stop() {
    this.server.close().closeAllConnections();
    await this.expireAll();
  }

  private async route(request: IncomingMessage, response: ServerResponse) {
    const body = JSON.parse((await text(request)) || '{}');
    const reply = (code: number, json: object = {}) => {
      response.writeHead(code, { 'Content-Type': 'application/json' });
      response.end(JSON.stringify(code < 400 ? json : { code, ...json }));
    };
    const path = request.url!;
    const refusal = this.refusals[path]?.shift();
    if (refusal) return reply(refusal, { message: 'Refused' });

    if (path.includes('/sandboxes')) {
      if (request.headers['x-api-key'] !== API_KEY) return reply(401, { message: 'Invalid key' });
      return reply(...(await this.control(`${request.method} ${path}`, body)));
    }

    const sandboxId = String(request.headers['e2b-sandbox-id']);
    const sandbox = this.sandboxes.get(sandboxId);
    if (sandboxId !== 'debug_sandbox_id') {
      if (!sandbox) return reply(502, { sandboxId, message: 'The sandbox was not found' });
      if (request.headers['e2b-traffic-access-token'] !== sandbox.token) return reply(403);
    }
    if (path === '/health') return reply(200);
    if (path === '/execute') {
      const kernel = body.context_id ? this.contexts.get(body.context_id) : sandbox?.kernel;
      return kernel ? kernel.execute(body.code, response) : reply(404);
    }
    if (request.method === 'POST' && path === '/contexts') {
      const id = randomUUID();
      this.contexts.set(id, new Kernel(this.kernelEnv));
      return reply(200, { id, language: 'python', cwd: '/home/user' });
    }
    const id = path.replace('/contexts/', '');
    if (request.method !== 'DELETE' || !this.contexts.has(id)) return reply(404);
    await this.removeContext(id, 'SIGINT');
    reply(200);
  }

  private async control(line: string, body: any): Promise<[number, object?]> {
    if (line === 'POST /v2/sandboxes') {
      const sandboxID = randomUUID();
      const token = body.network?.allowPublicTraffic === false ? randomUUID() : undefined;
      this.created.push(body);
      this.sandboxes.set(sandboxID, { kernel: new Kernel(this.kernelEnv), token });
      this.expireIn(sandboxID, body.timeout);
      return [201, { sandboxID, envdVersion: '0.5.7', trafficAccessToken: token }];
    }
    const id = line.split('/')[2]!;
    if (!this.sandboxes.has(id)) return [404, { message: 'Not found' }];
    if (line === `DELETE /sandboxes/${id}`) {
      await this.kill(id);
    } else if (line === `POST /sandboxes/${id}/timeout`) {
      this.renewals++;
      this.expireIn(id, body.timeout);
    } else if (line === `PUT /sandboxes/${id}/network`) {
      const status = this.onNetworkUpdate(body, this.sandboxes.get(id)!.kernel);
      return [status, status < 400 ? undefined : { message: 'Refused' }];
    } else {
      return [405];
    }
    return [204];
  }

  private expireIn(id: string, seconds: number) {
    const sandbox = this.sandboxes.get(id)!;
    clearTimeout(sandbox.expiry);
    sandbox.expiry = setTimeout(() => void this.kill(id), seconds * 1000);
  }

  private async kill(id: string) {
    const { kernel, expiry } = this.sandboxes.get(id)!;
    clearTimeout(expiry);
    this.sandboxes.delete(id);
    await kernel.end('SIGKILL');
  }

  private async removeContext(id: string, signal: 'SIGINT' | 'SIGKILL') {
    const kernel = this.contexts.get(id)!;
    this.contexts.delete(id);
    await kernel.end(signal);
  }
}

export function startE2b() {
  return new E2bStandIn().start();
}
