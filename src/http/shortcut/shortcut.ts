import type { IncomingMessage, Server, ServerResponse } from 'node:http';
import type { Socket } from 'node:net';
import type { Exchange } from '../exchange';
import { HeadReader } from './head-reader';
import { SocketResponse } from './socket-response';

/** What Node itself holds of a request whose sender it does not know yet. */
const MAX_REQUEST_BYTES = 16_384;

/** Returns false, having written nothing, to leave the request to the server. */
export type Taker = (exchange: Exchange, body: Buffer) => boolean;

/**
 * Offers small POSTs to `take` before Node's parser sees them, as Node's request and response
 * objects cost as much as all the rest of a quick call.
 */
export function addShortcut(server: Server, take: Taker): void {
  const connections = new WeakMap<Socket, Connection>();
  server.on('connection', (socket: Socket) => {
    const [parse] = socket.listeners('data') as [(bytes: Buffer) => void];
    const connection = new Connection(socket, parse, take, server.keepAliveTimeout);
    connections.set(socket, connection);
    socket.on('data', (bytes: Buffer) => connection.read(bytes)).off('data', parse);
  });
  server.prependListener('request', ({ socket }: IncomingMessage, response: ServerResponse) => {
    const connection = connections.get(socket);
    response.on('finish', () => connection?.noteAnswer());
  });
}

/**
 * Gives each request whole to one side or the other. Where it cannot tell for certain where one
 * ends, Node gets the connection for good.
 */
class Connection {
  private readonly heads = new HeadReader();
  /** The bytes that Node has yet to get of the request that it is reading. */
  private owed = 0;
  private given = 0;
  private answered = 0;
  /** A head that came before its body. */
  private held?: Buffer;
  private response?: SocketResponse;

  constructor(
    private readonly socket: Socket,
    private readonly parse: (bytes: Buffer) => void,
    private readonly take: Taker,
    private readonly keepAliveMs: number,
  ) {
    socket.on('close', () => this.response?.close());
  }

  noteAnswer(): void {
    this.answered++;
  }

  read(chunk: Buffer): void {
    if (this.owed > 0) return this.pass(chunk);
    if (this.response) return this.putBack(chunk, this.response);
    const bytes = this.held ? Buffer.concat([this.held, chunk]) : chunk;
    this.held = undefined;
    const head = this.heads.read(bytes);
    if (head?.method === 'POST' && head.end <= MAX_REQUEST_BYTES && this.isFree) {
      if (bytes.length < head.end) return void (this.held = bytes);
      const { method, url, headers, bodyStart, end } = head;
      const request = { method, url, headers, socket: this.socket };
      const response = new SocketResponse(request, Math.floor(this.keepAliveMs / 1000));
      if (bytes.length === end && this.offer(response, bytes.subarray(bodyStart))) return;
    }
    this.given++;
    this.owed = head?.end ?? Infinity;
    this.pass(bytes);
  }

  /** Node must have answered once: only then does it time the connection as a kept-alive one. */
  private get isFree(): boolean {
    const { writable, writableNeedDrain } = this.socket;
    return this.given > 0 && this.answered === this.given && writable && !writableNeedDrain;
  }

  private offer(response: SocketResponse, body: Buffer): boolean {
    this.response = response;
    response.on('close', () => (this.response = undefined));
    const taken = this.take(response, body);
    if (!taken) response.close();
    return taken;
  }

  private pass(bytes: Buffer): void {
    this.owed = bytes.length > this.owed ? Infinity : this.owed - bytes.length;
    this.parse(bytes);
  }

  /** Answers must go in the order of their requests. */
  private putBack(chunk: Buffer, until: SocketResponse): void {
    this.socket.pause().unshift(chunk);
    until.on('close', () => this.socket.resume());
  }
}
