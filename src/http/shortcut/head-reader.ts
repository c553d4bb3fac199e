import { timingSafeEqual } from 'node:crypto';
import { MAX_LENGTH_DIGITS, type OrdinaryHead, ordinaryHead } from './ordinary-head';

const LENGTH_HEADER = /\r\ncontent-length: (\d+)/di;
const ZERO = 0x30;
const NINE = 0x39;

/** A head, with the bytes on both sides of its body's length. */
interface Pattern {
  readonly head: OrdinaryHead;
  readonly before: Buffer;
  readonly after: Buffer;
}

/** Reads one connection's heads. Most differ from the last only in the length of their body. */
export class HeadReader {
  private last?: Pattern;

  read(bytes: Buffer): OrdinaryHead | undefined {
    const repeated = this.last && repeatOf(this.last, bytes);
    if (repeated) return repeated;
    const head = ordinaryHead(bytes);
    this.last = head && patternOf(head, bytes);
    return head;
  }
}

function patternOf(head: OrdinaryHead, bytes: Buffer): Pattern | undefined {
  const own = Buffer.from(bytes.subarray(0, head.bodyStart));
  const digits = LENGTH_HEADER.exec(own.toString('latin1'))?.indices?.[1];
  return digits && { head, before: own.subarray(0, digits[0]), after: own.subarray(digits[1]) };
}

function repeatOf({ head, before, after }: Pattern, bytes: Buffer): OrdinaryHead | undefined {
  let bodyLength = 0;
  let at = before.length;
  for (let byte = bytes[at] ?? 0; byte >= ZERO && byte <= NINE; byte = bytes[++at] ?? 0) {
    bodyLength = bodyLength * 10 + byte - ZERO;
  }
  if (at === before.length || at > before.length + MAX_LENGTH_DIGITS) return undefined;
  if (!holds(bytes, 0, before) || !holds(bytes, at, after)) return undefined;
  const { method, url, headers } = head;
  const bodyStart = at + after.length;
  return { method, url, headers, bodyStart, end: bodyStart + bodyLength };
}

/** Behind a proxy, the last head may have another caller's key. */
function holds(bytes: Buffer, start: number, part: Buffer): boolean {
  const end = start + part.length;
  return end <= bytes.length && timingSafeEqual(bytes.subarray(start, end), part);
}
