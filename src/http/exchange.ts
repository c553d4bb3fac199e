import type { IncomingMessage } from 'node:http';

export type RequestHead = Pick<IncomingMessage, 'method' | 'url' | 'headers' | 'socket'>;

/** As much of Node's `ServerResponse` as a call needs, and as the shortcut's response has too. */
export interface Exchange {
  readonly req: RequestHead;
  readonly headersSent: boolean;
  readonly writableEnded: boolean;
  readonly destroyed: boolean;
  writeHead(status: number, headers: Record<string, string | number>): unknown;
  write(text: string): unknown;
  end(text?: string): unknown;
  destroy(): unknown;
  /** Once the response has ended, or its connection has. */
  on(event: 'close', listener: () => void): unknown;
}
