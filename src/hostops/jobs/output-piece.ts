import { wholeCharacters } from '../../common/utf8';

/** A run of one stream's bytes. Every position counts from the stream's first byte. */
export interface OutputWindow {
  readonly start: number;
  readonly bytes: Buffer;
  /** All that the stream has written, kept or not. */
  readonly total: number;
  /** What was dropped between head and tail. Nothing was, where `to` is not above `from`. */
  readonly gap: { readonly from: number; readonly to: number };
}

/** How far a stream has been read. */
export interface Cursor {
  readonly offset: number;
  /** Whether output was dropped before it had been read. */
  readonly missed: boolean;
}

export interface Piece {
  readonly text: string;
  readonly start: number;
  readonly next: number;
  readonly total: number;
  readonly more: boolean;
  readonly truncated: boolean;
}

export const UNREAD: Cursor = { offset: 0, missed: false };
export const LONGEST_CHARACTER = 4;

/** The text of a window that was asked for at the cursor. It never holds part of a character. */
export function pieceOf(window: OutputWindow, cursor: Cursor, finished: boolean): Piece {
  const { start, bytes, total, gap } = window;
  const end = start + bytes.length;
  const hasGap = gap.to > gap.from;
  const lead = start === cursor.offset ? 0 : continuationsAtStart(bytes);
  const cut = finished && end === total ? 0 : unfinishedAtEnd(bytes);
  const asked = cursor.offset < 0 ? total + cursor.offset : cursor.offset;
  return {
    text: bytes.toString('utf8', lead, bytes.length - cut),
    start: start + lead,
    // A character whose rest fell into the gap will never be whole.
    next: hasGap && end === gap.from ? end : end - cut,
    total,
    more: end < total,
    truncated: cursor.missed || (hasGap && asked < gap.to),
  };
}

/** The same for an offset that the caller chose, which may point into a character. */
export function pieceAt(window: OutputWindow, offset: number, finished: boolean): Piece {
  const lead = offset === window.start ? continuationsAtStart(window.bytes) : 0;
  const aligned = { ...window, start: window.start + lead, bytes: window.bytes.subarray(lead) };
  return pieceOf(aligned, { offset: offset + lead, missed: false }, finished);
}

const continuationsAtStart = (bytes: Buffer): number =>
  bytes.length - wholeCharacters(bytes, 'start').length;

const unfinishedAtEnd = (bytes: Buffer): number =>
  bytes.length - wholeCharacters(bytes, 'end').length;
