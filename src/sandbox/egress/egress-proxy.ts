import { createServer, type IncomingMessage, request, type ServerResponse } from 'node:http';
import type { Server, Socket } from 'node:net';
import type { Duplex } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import { definitions } from '../../config/definitions';
import type { HostAndPort } from '../../config/parsers';
import type { Dial } from './egress-dialer.service';
import {
  endToEndHeaders,
  errorResponse,
  forwardTarget,
  ProxyError,
  tunnelTarget,
} from './proxy-request';
import { splice } from './splice';

/** Each connection costs the server two descriptors, so the limit grows only this far. */
const MAX_SCALE = 16;

/** Carries one sandbox's connections, within its limit: by HTTP proxy, forwarded port or plain TCP. */
export class EgressProxy {
  /** Hears why a connection was not made. */
  onFailure?: (message: string) => void;
  private readonly listeners: Server[] = [];
  private readonly clients = new Set<Socket>();
  /** By client. An upstream outlives its client until it has taken the last bytes. */
  private readonly tunnels = new Map<Duplex, { upstream: Socket; ended: Promise<unknown> }>();
  /** Clients that have sent their request. Each may send only one, so each uses one outgoing socket. */
  private readonly served = new WeakSet<Duplex>();
  private outgoing = 0;
  private scale = 1;
  private isClosed = false;

  constructor(
    listener: Server,
    private readonly dial: Dial,
    private readonly maxConnections: number,
  ) {
    const http = createServer({ requireHostHeader: false });
    http.on('connect', (message: IncomingMessage, client: Socket, head: Buffer) =>
      this.serve(client, refusing(client, message), async (signal) => {
        const upstream = await dial(tunnelTarget(message.url ?? ''), signal);
        client.write('HTTP/1.1 200 Connection established\r\n\r\n');
        upstream.write(head);
        this.tunnel(client, upstream);
      }),
    );
    http.on('request', (message: IncomingMessage, response: ServerResponse) =>
      this.serve(message.socket, refusing(message.socket, message), (signal) =>
        this.relay(message, response, signal),
      ),
    );
    this.accept(listener, (client) => http.emit('connection', client));
  }

  /** Joins each of the listener's connections to the target. */
  forward(listener: Server, target: HostAndPort): void {
    this.accept(listener, (client) => {
      const refuse = (): unknown => client.destroyed || client.resetAndDestroy();
      this.serve(client, refuse, async (signal) =>
        this.tunnel(client, await this.dial(target, signal)),
      );
    });
  }

  /**
   * Connects to the destination first, and then completes the tool's pending handshake. Resolves to
   * whether both succeeded.
   */
  async join(
    dial: () => Promise<Socket>,
    accept: () => Promise<Socket>,
    abandoned: AbortSignal,
  ): Promise<boolean> {
    let upstream: Socket | undefined;
    const release = (): void => {
      this.outgoing--;
      upstream?.destroy();
    };
    try {
      this.assertRoom(this.outgoing++);
      upstream = await dial();
      const client = await accept();
      this.adopt(client);
      void this.endOf(client).then(release);
      this.tunnel(client, upstream);
      if (this.isClosed) client.destroy();
      return true;
    } catch (error) {
      release();
      if (!abandoned.aborted) this.report(error);
      return false;
    }
  }

  /** The limit is for one call, and a sandbox may run many. It is never lowered again. */
  expectCalls(count: number): void {
    if (Math.min(count, MAX_SCALE) <= this.scale) return;
    this.scale = Math.min(count, MAX_SCALE);
    for (const listener of this.listeners) this.limitClients(listener);
  }

  close(): void {
    this.isClosed = true;
    for (const listener of this.listeners) listener.close();
    for (const client of this.clients) client.destroy();
    for (const { upstream } of this.tunnels.values()) upstream.destroy();
  }

  private accept(listener: Server, onClient: (client: Socket) => void): void {
    if (this.isClosed) return void listener.close();
    this.listeners.push(listener);
    this.limitClients(listener);
    // A failed accept concerns one connection, and the listener carries on.
    listener.on('error', () => undefined);
    listener.on('connection', (client) => {
      this.adopt(client);
      onClient(client);
    });
  }

  private adopt(client: Socket): void {
    this.clients.add(client);
    client.allowHalfOpen = true;
    client.setNoDelay();
    client.on('error', () => client.destroy()).on('close', () => this.clients.delete(client));
  }

  private tunnel(client: Socket, upstream: Socket): void {
    const ended = splice(client, upstream).then(() => this.tunnels.delete(client));
    this.tunnels.set(client, { upstream, ended });
  }

  private async endOf(client: Duplex): Promise<void> {
    await new Promise((resolve) => client.once('close', resolve));
    await this.tunnels.get(client)?.ended;
  }

  private assertRoom(others: number): void {
    if (others < this.scale * this.maxConnections) return;
    const limit = `${definitions.limits.workerConnections.name}=${this.maxConnections}`;
    throw new ProxyError(429, `This worker has too many open connections (${limit})`);
  }

  private report(error: unknown): void {
    if (error instanceof ProxyError) this.onFailure?.(error.message);
  }

  /** Clients beyond the limit get an error response. Beyond twice the limit, they are dropped. */
  private limitClients(listener: Server): void {
    listener.maxConnections = 2 * this.scale * this.maxConnections;
  }

  private serve(
    client: Duplex,
    refuse: (error: unknown) => void,
    relay: (signal: AbortSignal) => Promise<void>,
  ): void {
    if (this.served.has(client)) return void client.destroy();
    this.served.add(client);
    const fail = (error: unknown): void => {
      if (!client.destroyed) this.report(error);
      refuse(error);
    };
    try {
      this.assertRoom(this.outgoing);
    } catch (error) {
      return fail(error);
    }

    const gone = new AbortController();
    const closed = this.endOf(client).then(() => gone.abort());
    const relayed = relay(gone.signal).catch(fail);
    // A look-up cannot be cancelled, so it still counts after its client has left.
    this.outgoing++;
    void Promise.all([closed, relayed]).then(() => this.outgoing--);
  }

  private async relay(
    message: IncomingMessage,
    response: ServerResponse,
    signal: AbortSignal,
  ): Promise<void> {
    const { target, host, path: ownPath } = forwardTarget(message.url ?? '');
    const upstream = await this.dial({ ...target, isPlainHttp: true }, signal);
    const { proxyHeaders } = upstream;
    const path = proxyHeaders ? `http://${host}${ownPath}` : ownPath;
    const headers = [...endToEndHeaders(message.rawHeaders), ...(proxyHeaders ?? [])];
    headers.push('Connection', 'close');
    if (message.headers.host === undefined) headers.push('Host', host);

    const answer = await new Promise<IncomingMessage>((resolve, reject) => {
      const { method } = message;
      const outgoing = request({ method, path, headers, createConnection: () => upstream });
      outgoing.on('response', resolve).on('error', reject);
      outgoing.on('close', () => reject(new Error(`${host} closed without an HTTP response`)));
      message.pipe(outgoing);
    });
    const answerHeaders = [...endToEndHeaders(answer.rawHeaders), 'Connection', 'close'];
    response.writeHead(answer.statusCode ?? 502, answer.statusMessage, answerHeaders);
    await pipeline(answer, response).catch(() => message.socket.destroy());
  }
}

function refusing(client: Duplex, message: IncomingMessage): (error: unknown) => void {
  return (error) => {
    if (client.writable) client.end(errorResponse(error));
    // A client reads the answer only once it has sent its whole body.
    message.unpipe().resume();
    client.resume();
  };
}
