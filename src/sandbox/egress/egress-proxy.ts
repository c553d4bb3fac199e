import { createServer, type IncomingMessage, request, type ServerResponse } from 'node:http';
import type { Server, Socket } from 'node:net';
import { type Duplex, finished } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import { definitions } from '../../config/definitions';
import type { EgressDialer } from './egress-dialer.service';
import {
  endToEndHeaders,
  errorResponse,
  forwardTarget,
  ProxyError,
  tunnelTarget,
} from './proxy-request';

/** A tool that closed a tunnel looks like one that only stopped sending, until data arrives. */
const HALF_CLOSED_IDLE_MS = 30_000;

/** One worker's HTTP proxy, answering on a socket that listens inside its sandbox. */
export class EgressProxy {
  private readonly clients = new Set<Socket>();
  /** Clients that have made their request. Each gets one, so each costs one outgoing socket. */
  private readonly served = new WeakSet<Duplex>();
  private outgoing = 0;

  constructor(
    private readonly listener: Server,
    private readonly dialer: EgressDialer,
    private readonly maxConnections: number,
  ) {
    const http = createServer({ requireHostHeader: false })
      .on('connect', (message: IncomingMessage, client: Duplex, head: Buffer) =>
        this.serve(client, message, (signal) => this.tunnel(message, client, head, signal)),
      )
      .on('request', (message: IncomingMessage, response: ServerResponse) =>
        this.serve(message.socket, message, (signal) => this.forward(message, response, signal)),
      );
    // Up to the limit again, a client is told why it is refused; past that, it is dropped.
    listener.maxConnections = 2 * maxConnections;
    // A failed accept concerns one connection, and the listener carries on.
    listener.on('error', () => undefined);
    listener.on('connection', (client) => {
      this.clients.add(client);
      client.allowHalfOpen = true;
      client.setNoDelay();
      client.on('error', () => client.destroy()).on('close', () => this.clients.delete(client));
      http.emit('connection', client);
    });
  }

  close(): void {
    this.listener.close();
    for (const client of this.clients) client.destroy();
  }

  private serve(
    client: Duplex,
    message: IncomingMessage,
    relay: (signal: AbortSignal) => Promise<void>,
  ): void {
    if (this.served.has(client)) return void client.destroy();
    this.served.add(client);
    if (this.outgoing >= this.maxConnections)
      return refuse(client, message, this.tooManyConnections());

    const gone = new AbortController();
    const closed = new Promise((resolve) => client.once('close', resolve)).then(() => gone.abort());
    const relayed = relay(gone.signal).catch((error: unknown) => refuse(client, message, error));
    // A look-up cannot be cancelled, so it keeps its place after its client has left.
    this.outgoing++;
    void Promise.all([closed, relayed]).then(() => this.outgoing--);
  }

  private async tunnel(
    message: IncomingMessage,
    client: Duplex,
    head: Buffer,
    signal: AbortSignal,
  ): Promise<void> {
    const upstream = await this.dialer.dial(tunnelTarget(message.url ?? ''), signal);
    client.write('HTTP/1.1 200 Connection established\r\n\r\n');
    upstream.write(head);
    upstream.on('error', () => client.destroy());
    client.pipe(upstream).pipe(client);
    finished(client, { writable: false }, () =>
      upstream.setTimeout(HALF_CLOSED_IDLE_MS, () => client.destroy()),
    );
  }

  private async forward(
    message: IncomingMessage,
    response: ServerResponse,
    signal: AbortSignal,
  ): Promise<void> {
    const { target, host, path } = forwardTarget(message.url ?? '');
    const upstream = await this.dialer.dial(target, signal);
    const headers = [...endToEndHeaders(message.rawHeaders), 'Connection', 'close'];
    if (message.headers.host === undefined) headers.push('Host', host);

    const answer = await new Promise<IncomingMessage>((resolve, reject) => {
      const { method } = message;
      const outgoing = request({ method, path, headers, createConnection: () => upstream });
      outgoing.on('response', resolve).on('error', reject);
      outgoing.on('close', () => reject(new Error(`${host} closed without an HTTP response`)));
      message.pipe(outgoing);
    });
    response.writeHead(answer.statusCode ?? 502, answer.statusMessage, [
      ...endToEndHeaders(answer.rawHeaders),
      'Connection',
      'close',
    ]);
    await pipeline(answer, response).catch(() => message.socket.destroy());
  }

  private tooManyConnections(): ProxyError {
    const limit = `${definitions.limits.workerConnections.name}=${this.maxConnections}`;
    return new ProxyError(429, `This worker has too many open connections (${limit})`);
  }
}

function refuse(client: Duplex, message: IncomingMessage, error: unknown): void {
  if (client.writable) client.end(errorResponse(error));
  // A client reads the answer only once it has sent its whole body.
  message.unpipe().resume();
  client.resume();
}
