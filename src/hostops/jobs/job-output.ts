import { z } from 'zod';
import { wholeCharacters } from '../../common/utf8';
import { perStream, type PerStream } from '../remote/remote-command';

/** A run of one stream's bytes. Every position counts from the stream's first byte. */
export interface OutputWindow {
  readonly start: number;
  readonly bytes: Buffer;
  /** All that the stream has written, kept or not. */
  readonly total: number;
  /** The range dropped between head and tail. It is empty if `to` is not above `from`. */
  readonly gap: { readonly from: number; readonly to: number };
}

/** How far a stream has been read, and whether output was dropped before it had been. */
export const cursorSchema = z.object({ offset: z.int().min(0), missed: z.boolean() });
type Cursor = z.output<typeof cursorSchema>;

export interface TextRange {
  readonly text: string;
  readonly start: number;
  readonly next: number;
  readonly total: number;
  readonly more: boolean;
  readonly truncated: boolean;
}

export interface ReadRequest {
  readonly waitSeconds: number;
  /** A stream with no offset is read from its cursor, which then moves. */
  readonly offsets: Partial<PerStream<number>>;
  readonly limit: number;
  readonly signal: AbortSignal;
}

export const UNREAD: Cursor = { offset: 0, missed: false };
export const LONGEST_CHARACTER = 4;

/** The text of a window that was asked for at the cursor. It never holds part of a character. */
export function textFromCursor(window: OutputWindow, cursor: Cursor, finished: boolean): TextRange {
  const { start, bytes, total, gap } = window;
  const end = start + bytes.length;
  const hasGap = gap.to > gap.from;
  const lead = start === cursor.offset ? 0 : continuationsAtStart(bytes);
  const cut = finished && end === total ? 0 : unfinishedAtEnd(bytes);
  const asked = cursor.offset < 0 ? total + cursor.offset : cursor.offset;
  return {
    text: bytes.toString('utf8', lead, bytes.length - cut),
    start: start + lead,
    // A character that is cut by the dropped range can never be completed.
    next: hasGap && end === gap.from ? end : end - cut,
    total,
    more: end < total,
    truncated: cursor.missed || (hasGap && asked < gap.to),
  };
}

/** The same for an offset that the caller chose, which may point into a character. */
export function textAtOffset(window: OutputWindow, offset: number, finished: boolean): TextRange {
  const lead = offset === window.start ? continuationsAtStart(window.bytes) : 0;
  const aligned = { ...window, start: window.start + lead, bytes: window.bytes.subarray(lead) };
  return textFromCursor(aligned, { offset: offset + lead, missed: false }, finished);
}

/** Turns windows into text, and moves the cursors of the streams that were read from them. */
export function readWindows(
  windows: PerStream<OutputWindow>,
  cursors: PerStream<Cursor>,
  offsets: ReadRequest['offsets'],
  finished: boolean,
): { output: PerStream<TextRange>; cursors: PerStream<Cursor> } {
  const moved = { ...cursors };
  const output = perStream((stream) => {
    const offset = offsets[stream];
    if (offset !== undefined) return textAtOffset(windows[stream], offset, finished);
    const range = textFromCursor(windows[stream], cursors[stream], finished);
    moved[stream] = { offset: range.next, missed: range.truncated };
    return range;
  });
  return { output, cursors: moved };
}

const continuationsAtStart = (bytes: Buffer): number =>
  bytes.length - wholeCharacters(bytes, 'start').length;

const unfinishedAtEnd = (bytes: Buffer): number =>
  bytes.length - wholeCharacters(bytes, 'end').length;

/** One stream of a job in bounded memory: a head that stays, then a ring of the latest bytes. */
export class JobOutput {
  private store = Buffer.alloc(0);
  private total = 0;
  private readonly headSize: number;
  private readonly ringSize: number;

  constructor(private readonly capacity: number) {
    this.headSize = Math.floor(capacity / 4);
    this.ringSize = capacity - this.headSize;
  }

  append(chunk: Buffer): void {
    this.reserve(Math.min(this.capacity, this.total + chunk.length));
    for (let done = 0; done < chunk.length;) {
      done += chunk.copy(this.store, this.indexOf(this.total + done), done);
    }
    this.total += chunk.length;
  }

  /** The first kept bytes at or after the offset. A negative offset counts from the end. */
  window(offset: number, limit: number): OutputWindow {
    const { total } = this;
    const gap = { from: this.headSize, to: total - this.ringSize };
    const asked = offset < 0 ? Math.max(0, total + offset) : Math.min(offset, total);
    const start = asked >= gap.from && asked < gap.to ? gap.to : asked;
    const end = start < gap.from && gap.from < gap.to ? gap.from : total;
    const bytes = Buffer.alloc(Math.min(limit, end - start));
    for (let done = 0; done < bytes.length;) {
      done += this.store.copy(bytes, done, this.indexOf(start + done));
    }
    return { start, bytes, total, gap };
  }

  private indexOf(position: number): number {
    if (position < this.headSize) return position;
    return this.headSize + ((position - this.headSize) % this.ringSize);
  }

  /** Most jobs print little, so the store grows on demand. */
  private reserve(size: number): void {
    if (size <= this.store.length) return;
    const grown = Buffer.alloc(Math.min(this.capacity, size * 2));
    this.store.copy(grown);
    this.store = grown;
  }
}
