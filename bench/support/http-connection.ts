import { once } from 'node:events';
import { connect, type Socket } from 'node:net';
import { parseReply, type HttpReply } from './http-reply';

const SILENCE_LIMIT_MS = 30_000;
const READ_BUFFER = Buffer.alloc(1 << 16);

/**
 * One keep-alive connection to loopback, with one request at a time. The client shares the CPUs
 * with the server, and Node's own HTTP client would take a large part of them.
 */
export class HttpConnection {
  private received = '';
  private waiting?: { resolve(reply: HttpReply): void; reject(error: Error): void };

  private readonly socket: Socket;
  private answered = false;

  private constructor(private readonly port: number) {
    const onread = { buffer: READ_BUFFER, callback: (length: number) => this.receive(length) };
    this.socket = connect({ host: '127.0.0.1', port, noDelay: true, onread });
    const watchdog = setInterval(() => {
      if (!this.answered) this.socket.destroy(new Error(`Port ${port} does not reply`));
      this.answered = false;
    }, SILENCE_LIMIT_MS).unref();
    this.socket.on('error', (error) => this.waiting?.reject(error));
    this.socket.on('close', () => {
      clearInterval(watchdog);
      this.waiting?.reject(new Error(`Port ${port} hung up`));
    });
  }

  static async open(port: number): Promise<HttpConnection> {
    const connection = new HttpConnection(port);
    await once(connection.socket, 'connect');
    return connection;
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

  /** Returns whether to read on. */
  private receive(length: number): boolean {
    // In latin1 a character is a byte, which is what Content-Length counts.
    this.received += READ_BUFFER.toString('latin1', 0, length);
    const reply = parseReply(this.received);
    if (!reply) return true;
    this.received = '';
    this.answered = true;
    this.waiting?.resolve(reply);
    this.waiting = undefined;
    return true;
  }
}
