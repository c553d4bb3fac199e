import { Chain, type Link } from '../../common/chain';
import { EVENT_STREAM_HEADERS, KEEP_ALIVE_COMMENT, KEEP_ALIVE_MS } from '../../http/event-stream';
import type { Exchange } from '../../http/exchange';

/** Plain JSON, unless a notification or a long silence comes first: then an event stream. */
export class CallReply {
  // One timer serves all replies, as nearly every one ends long before its own would fire.
  private static readonly open = new Chain<CallReply>();
  static {
    setInterval(() => {
      for (const reply of CallReply.open) {
        if (reply.ticks++ > 0) reply.stream(KEEP_ALIVE_COMMENT);
      }
    }, KEEP_ALIVE_MS / 2).unref();
  }

  private ticks = 0;
  private readonly link: Link<CallReply>;

  constructor(private readonly response: Exchange) {
    this.link = CallReply.open.add(this);
  }

  notify(method: string, params: object): void {
    this.send({ jsonrpc: '2.0', method, params });
  }

  send(message: object): void {
    this.stream(asEvent(message));
  }

  /** With no message for a cancelled call, which gets no answer. */
  end(message?: object, status = 200): void {
    CallReply.open.delete(this.link);
    if (!message || this.response.headersSent) {
      this.stream(message ? asEvent(message) : '');
      this.response.end();
      return;
    }
    const json = JSON.stringify(message);
    const length = Buffer.byteLength(json);
    this.response.writeHead(status, {
      'Content-Type': 'application/json',
      'Content-Length': length,
    });
    this.response.end(json);
  }

  private stream(text: string): void {
    if (this.response.writableEnded) return;
    if (!this.response.headersSent) this.response.writeHead(200, EVENT_STREAM_HEADERS);
    this.response.write(text);
  }
}

function asEvent(message: object): string {
  return `event: message\ndata: ${JSON.stringify(message)}\n\n`;
}
