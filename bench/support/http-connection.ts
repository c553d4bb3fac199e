import { once } from 'node:events';
import { connect, type Socket } from 'node:net';
import { parseReply, type HttpReply } from './http-reply';

const SILENCE_LIMIT_MS = 30_000;

/**
 * One keep-alive connection to loopback, with one request at a time. The client shares the CPUs
 * with the server, and Node's own HTTP client would take a large part of them.
 */
export class HttpConnection {
  private received = '';
  private waiting?: { resolve(reply: HttpReply): void; reject(error: Error): void };

  private constructor(
    private readonly socket: Socket,
    private readonly port: number,
  ) {
    // In latin1 a character is a byte, which is what Content-Length counts.
    socket.setEncoding('latin1');
    socket.setTimeout(SILENCE_LIMIT_MS, () =>
      socket.destroy(new Error(`No reply from port ${port} in ${SILENCE_LIMIT_MS} ms`)),
    );
    socket.on('data', (text: string) => this.receive(text));
    socket.on('error', (error) => this.waiting?.reject(error));
    socket.on('close', () => this.waiting?.reject(new Error(`Port ${port} hung up`)));
  }

  static async open(port: number): Promise<HttpConnection> {
    const socket = connect({ host: '127.0.0.1', port, noDelay: true });
    await once(socket, 'connect');
    return new HttpConnection(socket, port);
  }

  /** Each line of `headers` ends in CRLF. */
  request(method: string, path: string, headers: string, body = ''): Promise<HttpReply> {
    return new Promise((resolve, reject) => {
      if (this.socket.destroyed) throw new Error(`Port ${this.port} hung up`);
      this.waiting = { resolve, reject };
      this.socket.write(
        `${method} ${path} HTTP/1.1\r\nHost: 127.0.0.1:${this.port}\r\n${headers}` +
          `Content-Length: ${Buffer.byteLength(body)}\r\n\r\n${body}`,
      );
    });
  }

  close(): void {
    this.socket.destroy();
  }

  private receive(text: string): void {
    this.received += text;
    const reply = parseReply(this.received);
    if (!reply) return;
    this.received = '';
    this.waiting?.resolve(reply);
    this.waiting = undefined;
  }
}
