import { isUtf8 } from 'node:buffer';
import { createReadStream } from 'node:fs';
import { buffer } from 'node:stream/consumers';
import type { StoredFile } from './stored-file';

/** JSON writes these as six characters each, and no model reads them. */
const CONTROL_CHARACTER = /[^\P{Cc}\t\n\r]/u;

export async function readPart(file: StoredFile, start = 0, length = file.size): Promise<Buffer> {
  if (length === 0) return Buffer.alloc(0);
  try {
    return await buffer(createReadStream(file.hold().path, { start, end: start + length - 1 }));
  } finally {
    file.release();
  }
}

/** Formats bytes as MCP resource contents. Both forms preserve the bytes exactly. */
export function textOrBlob(bytes: Buffer): { text: string } | { blob: string } {
  const text = isUtf8(bytes) ? bytes.toString() : undefined;
  if (text !== undefined && !CONTROL_CHARACTER.test(text)) return { text };
  return { blob: bytes.toString('base64') };
}
