import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { createParser } from 'eventsource-parser';
import { attempt } from '../../../common/attempt';
import { withoutFarDepths } from '../../../common/deep-json';
import {
  holdsExactNumber,
  isExactNumber,
  nestsDeeperThan,
  parseRpcJson,
} from '../../../common/exact-json';
import { type Limits, quoteLimit } from '../../../config/limit';
import { connectionLost, type HttpResponse } from './egress-client';
import { RemoteError } from './remote-error';

/** Room for the JSON-RPC members and the event's fields around a result. */
const ENVELOPE_BYTES = 1024;
const ENVELOPE_DEPTH = 2;
const MAX_ERROR_BYTES = 64 * 1024;
/** A stream is paused after this much, so that a flood slows its sender and not the Box. */
const PACE = { bytes: 256 * 1024, bytesPerEvent: 2048, pauseMs: 4 };
/** The SDK waits as long as a stream says before it reconnects. */
const RETRY_MS = { least: 250, most: 30_000 };

/** The SDK would round a large integer, so one passes through it as a string with this prefix. */
const NUMBER_MARK = `${randomUUID()}:`;
const MARKED_NUMBER = new RegExp(`"${NUMBER_MARK}([^"]+)"`, 'g');

export interface Reading {
  readonly limits: Limits;
  /** Applied to each body and each event. */
  readonly redact?: (text: string) => string;
  /** Told why an event stream is cut off, which the SDK would only try to resume. */
  readonly onRefused?: (error: RemoteError) => void;
}

/** The response as the SDK takes it. Its body, or each of its events, is within a result's limits. */
export async function boundedResponse(response: HttpResponse, reading: Reading): Promise<Response> {
  const { statusCode: status } = response;
  const headers = Object.entries(response.headers).map(([name, value]): [string, string] => [
    name,
    String(value),
  ]);
  const isStream =
    status === 200 && /^text\/event-stream/i.test(String(response.headers['content-type']));
  const body = isStream
    ? events(response.body, reading)
    : checked(await readText(response, reading.limits), reading) || null;
  // Node takes an async iterable as a body, which the types of the web leave out.
  return new Response(body as BodyInit | null, { status, headers });
}

/** Undoes what `checked` did to opaque numbers. */
export function withExactNumbers<Message>(message: Message): Message {
  if (!holdsMark(message)) return message;
  return parseRpcJson(JSON.stringify(message).replace(MARKED_NUMBER, '$1')) as Message;
}

function holdsMark(value: unknown): boolean {
  if (typeof value === 'string') return value.startsWith(NUMBER_MARK);
  return typeof value === 'object' && value !== null && Object.values(value).some(holdsMark);
}

function checked(text: string, { limits, redact }: Reading): string {
  const message = attempt(() => parseRpcJson(withoutFarDepths(text, limits.depth)));
  if (nestsDeeperThan(message, limits.depth + ENVELOPE_DEPTH)) {
    throw new RemoteError(`sent a message nested deeper than ${quoteLimit(limits, 'depth')}`);
  }
  // On Node 20, `value` has been through `toJSON`.
  function mark(this: Record<string, unknown>, key: string, value: unknown): unknown {
    const given = this[key];
    return isExactNumber(given) ? NUMBER_MARK + given.rawJSON : value;
  }
  const marked = holdsExactNumber(message) ? JSON.stringify(message, mark) : text;
  return redact?.(marked) ?? marked;
}

function tooLarge(limits: Limits): RemoteError {
  return new RemoteError(`sent a message larger than ${quoteLimit(limits, 'resultBytes')}`);
}

/** Of an error, the start is enough. */
async function readText({ statusCode, body }: HttpResponse, limits: Limits): Promise<string> {
  const chunks: Buffer[] = [];
  let size = 0;
  try {
    for await (const chunk of body as AsyncIterable<Buffer>) {
      chunks.push(chunk);
      size += chunk.length;
      if (statusCode >= 300 && size > MAX_ERROR_BYTES) break;
      if (size > limits.resultBytes + ENVELOPE_BYTES) throw tooLarge(limits);
    }
  } catch (error) {
    throw error instanceof RemoteError ? error : connectionLost(error);
  }
  return new TextDecoder().decode(Buffer.concat(chunks));
}

async function* events(body: AsyncIterable<Buffer>, reading: Reading): AsyncIterable<Uint8Array> {
  const { limits } = reading;
  const maxBytes = limits.resultBytes + ENVELOPE_BYTES;
  const decoder = new TextDecoder();
  const lines: string[] = [];
  let unpaused = 0;
  const parser = createParser({
    maxBufferSize: maxBytes,
    onEvent({ id, event, data }) {
      if (Buffer.byteLength(data) > maxBytes) throw tooLarge(limits);
      if (id !== undefined) lines.push(`id: ${id}`);
      if (event !== undefined) lines.push(`event: ${event}`);
      lines.push(`data: ${checked(data, reading).replaceAll('\n', '\ndata: ')}`, '');
      unpaused += PACE.bytesPerEvent;
    },
    onRetry: (ms) => lines.push(`retry: ${Math.min(Math.max(ms, RETRY_MS.least), RETRY_MS.most)}`),
    onError({ type }) {
      if (type === 'max-buffer-size-exceeded') throw tooLarge(limits);
    },
  });
  try {
    for await (const chunk of body) {
      parser.feed(decoder.decode(chunk, { stream: true }));
      if (lines.length > 0) yield Buffer.from(`${lines.splice(0).join('\n')}\n`);
      unpaused += chunk.length;
      if (unpaused >= PACE.bytes) await sleep(Math.floor(unpaused / PACE.bytes) * PACE.pauseMs);
      unpaused %= PACE.bytes;
    }
  } catch (error) {
    if (error instanceof RemoteError) reading.onRefused?.(error);
    throw error;
  }
}
