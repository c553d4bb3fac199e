import type { IncomingMessage, Server, ServerResponse } from 'node:http';
import type { Socket } from 'node:net';
import type { Exchange } from '../exchange';
import { HeadReader } from './head-reader';
import type { OrdinaryHead } from './ordinary-head';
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
    connections.set(socket, new Connection(socket, take, server.keepAliveTimeout));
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
  /** A head that came before its body, or what came before its turn. */
  private held?: Buffer;
  private response?: SocketResponse;
  /** Node's own listener, which feeds its parser. */
  private readonly parse: (bytes: Buffer) => void;

  constructor(
    private readonly socket: Socket,
    private readonly take: Taker,
    private readonly keepAliveMs: number,
  ) {
    this.parse = socket.listeners('data')[0] as Connection['parse'];
    socket.on('data', this.read).off('data', this.parse);
    socket.on('close', () => this.response?.close());
  }

  noteAnswer(): void {
    this.answered++;
  }

  private readonly read = (chunk: Buffer): void => {
    if (this.socket.destroyed) return;
    if (this.owed > 0) return this.pass(chunk);
    const bytes = this.held ? Buffer.concat([this.held, chunk]) : chunk;
    this.held = undefined;
    // Answers must go in the order of their requests.
    if (this.response) return this.hold(bytes);
    const head = this.heads.read(bytes);
    if (head?.method === 'POST' && head.end <= MAX_REQUEST_BYTES && this.isFree) {
      if (bytes.length < head.end) return this.hold(bytes);
      if (bytes.length === head.end && this.offer(head, bytes)) return;
    }
    this.given++;
    this.owed = head?.end ?? 0;
    this.pass(bytes);
  };

  /** Node must have answered once: only then does it time the connection as a kept-alive one. */
  private get isFree(): boolean {
    const { writable, writableNeedDrain } = this.socket;
    return this.given > 0 && this.answered === this.given && writable && !writableNeedDrain;
  }

  /** Reading goes on while there is room, or a client could hang up unnoticed. */
  private hold(bytes: Buffer): void {
    this.held = bytes;
    if (bytes.length > MAX_REQUEST_BYTES) this.socket.pause();
  }

  private offer({ method, url, headers, bodyStart }: OrdinaryHead, bytes: Buffer): boolean {
    const request = { method, url, headers, socket: this.socket };
    const response = new SocketResponse(request, Math.floor(this.keepAliveMs / 1000));
    this.response = response;
    response.on('close', this.takeNextTurn);
    const taken = this.take(response, bytes.subarray(bodyStart));
    if (!taken) response.close();
    return taken;
  }

  private readonly takeNextTurn = (): void => {
    const { held, socket } = this;
    this.response = this.held = undefined;
    if (!held || !socket.readable) return;
    socket.pause().unshift(held);
    socket.resume();
  };

  private pass(bytes: Buffer): void {
    this.owed -= bytes.length;
    // Node must be able to take its listener off again, as it does when it frees the parser.
    if (this.owed < 0) this.socket.on('data', this.parse).off('data', this.read);
    this.parse(bytes);
  }
}
