import type { Readable, Writable } from 'node:stream';
import {
  type JSONRPCMessage,
  parseJSONRPCMessage,
  ProtocolErrorCode,
  type RequestId,
  type Transport,
} from '@modelcontextprotocol/server';
import { withoutFarDepths } from '../../common/deep-json';
import { parseRpcJson } from '../../common/exact-json';
import { quoteLimit } from '../../config/limit';
import type { Settings } from '../../config/settings';

const NEWLINE = 0x0a;
/** How much of each end of an oversized line is searched for its request id. */
const EDGE_BYTES = 256;
const ID = String.raw`"id"\s*:\s*(\d+|"[\w-]*")`;
const ID_BEFORE_PARAMS = new RegExp(String.raw`^\s*\{[^{]*?${ID}`);
const ID_AFTER_PARAMS = new RegExp(String.raw`${ID}[^}]*\}\s*$`);

/**
 * Newline-delimited JSON-RPC. Unlike the SDK's, it keeps large integers exact, and answers an
 * oversized line with an error instead of closing the connection.
 */
export class StdioWire implements Transport {
  onclose?: Transport['onclose'];
  onmessage?: Transport['onmessage'];
  private pieces: Buffer[] = [];
  private lineBytes = 0;
  private closed = false;

  constructor(
    private readonly input: Readable,
    private readonly output: Writable,
    private readonly limits: Settings['limits'],
  ) {}

  start(): Promise<void> {
    this.input.on('data', (chunk: Buffer) => this.read(chunk));
    this.input.on('end', () => void this.close());
    this.output.on('error', () => void this.close());
    return Promise.resolve();
  }

  send(message: JSONRPCMessage): Promise<void> {
    return new Promise((resolve) => {
      this.output.write(`${JSON.stringify(message)}\n`, () => resolve());
    });
  }

  close(): Promise<void> {
    if (!this.closed) {
      this.closed = true;
      this.input.destroy();
      this.onclose?.();
    }
    return Promise.resolve();
  }

  private read(chunk: Buffer): void {
    let start = 0;
    for (let end; (end = chunk.indexOf(NEWLINE, start)) !== -1; start = end + 1) {
      this.keep(chunk.subarray(start, end));
      this.endLine();
    }
    this.keep(chunk.subarray(start));
  }

  private keep(piece: Buffer): void {
    this.pieces.push(piece);
    this.lineBytes += piece.length;
    if (this.lineBytes <= this.limits.argumentBytes) return;
    const line = Buffer.concat(this.pieces);
    this.pieces = [line.subarray(0, EDGE_BYTES), line.subarray(EDGE_BYTES).subarray(-EDGE_BYTES)];
  }

  private endLine(): void {
    const line = Buffer.concat(this.pieces).toString().trim();
    const oversized = this.lineBytes > this.limits.argumentBytes;
    this.pieces = [];
    this.lineBytes = 0;
    if (oversized) {
      const message = `The request is too large (${quoteLimit(this.limits, 'argumentBytes')}).`;
      this.refuse(line, ProtocolErrorCode.InvalidRequest, message);
    } else if (line) {
      this.deliver(line);
    }
  }

  private deliver(line: string): void {
    let message: JSONRPCMessage;
    try {
      message = parseJSONRPCMessage(parseRpcJson(withoutFarDepths(line, this.limits.depth)));
    } catch {
      return this.refuse(line, ProtocolErrorCode.ParseError, 'The line is not a JSON-RPC message.');
    }
    this.onmessage?.(message);
  }

  private refuse(line: string, code: number, message: string): void {
    const found =
      ID_BEFORE_PARAMS.exec(line.slice(0, EDGE_BYTES)) ??
      ID_AFTER_PARAMS.exec(line.slice(-EDGE_BYTES));
    const literal = found?.[1];
    const id: RequestId | undefined = literal?.startsWith('"')
      ? literal.slice(1, -1)
      : literal && Number(literal);
    void this.send({ jsonrpc: '2.0', id, error: { code, message } });
  }
}
