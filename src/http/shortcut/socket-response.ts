import { STATUS_CODES } from 'node:http';
import type { Exchange, RequestHead } from '../exchange';

let date = { second: 0, text: '' };

function httpDate(): string {
  const second = Math.floor(Date.now() / 1000);
  if (second !== date.second) date = { second, text: new Date(second * 1000).toUTCString() };
  return date.text;
}

/** Writes to the socket the bytes that Node's response would. Its headers must be constants. */
export class SocketResponse implements Exchange {
  headersSent = false;
  writableEnded = false;
  destroyed = false;
  private unsent = '';
  private chunked = false;
  private readonly listeners: (() => void)[] = [];

  constructor(
    readonly req: RequestHead,
    private readonly keepAliveSeconds: number,
  ) {}

  writeHead(status: number, headers: Record<string, string | number>): void {
    let head = `HTTP/1.1 ${status} ${STATUS_CODES[status]}\r\n`;
    for (const name in headers) head += `${name}: ${headers[name]}\r\n`;
    head += `Date: ${httpDate()}\r\nConnection: keep-alive\r\nKeep-Alive: timeout=${this.keepAliveSeconds}\r\n`;
    this.chunked = !('Content-Length' in headers);
    this.unsent = this.chunked ? `${head}Transfer-Encoding: chunked\r\n\r\n` : `${head}\r\n`;
    this.headersSent = true;
  }

  write(text: string): void {
    this.send(this.framed(text));
  }

  end(text = ''): void {
    this.send(this.chunked ? `${this.framed(text)}0\r\n\r\n` : text);
    this.writableEnded = true;
    this.close();
  }

  destroy(): void {
    this.req.socket.destroy();
  }

  on(_event: 'close', listener: () => void): void {
    this.listeners.push(listener);
  }

  /** Gives the connection up, and writes no more to it. */
  close(): void {
    if (this.destroyed) return;
    this.destroyed = true;
    for (const listener of this.listeners) listener();
  }

  private framed(text: string): string {
    // An empty chunk would end the body.
    if (!this.chunked || text === '') return text;
    return `${Buffer.byteLength(text).toString(16)}\r\n${text}\r\n`;
  }

  private send(text: string): void {
    const { socket } = this.req;
    if (!this.destroyed && socket.writable) socket.write(this.unsent + text);
    this.unsent = '';
  }
}
