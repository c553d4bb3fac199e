import { getBOMEncoding, legacyHookDecode, TextDecoder } from '@exodus/bytes/encoding.js';
import { attempt } from './attempt';

/** The encoding of text that has no BOM. A charset that is not known counts as UTF-8. */
function encodingWithoutBom([first, second]: Buffer, charset?: string): string {
  // The Encoding Standard needs a BOM for UTF-16, but files stored without one must still open.
  if (first && second === 0) return 'utf-16le';
  if (first === 0 && second) return 'utf-16be';
  return attempt(() => new TextDecoder(charset).encoding) ?? 'utf-8';
}

/** Bytes as text. A BOM wins over the declared charset, and invalid bytes become U+FFFD. */
export function decodeBytes(bytes: Buffer, charset?: string): string {
  return legacyHookDecode(bytes, encodingWithoutBom(bytes, charset));
}

const SLICE_BYTES = 16 * 1024 * 1024;

/** The lines of a text that may be too long for one string. Throws at invalid bytes. */
export function* decodeLines(bytes: Buffer): Iterable<string> {
  const decoder = new TextDecoder(getBOMEncoding(bytes) ?? encodingWithoutBom(bytes), {
    fatal: true,
  });
  let rest = '';
  for (let start = 0; start < bytes.length; start += SLICE_BYTES) {
    rest += decoder.decode(bytes.subarray(start, start + SLICE_BYTES), { stream: true });
    // A CR at the end may be half of a CRLF.
    const lines = rest.split(/\r\n|\r(?!$)|\n/);
    rest = lines.pop() ?? '';
    yield* lines;
  }
  yield rest + decoder.decode();
}

/** Where `decodeBytes` first meets invalid bytes, for callers that must not lose them. */
export function findInvalidBytes(
  bytes: Buffer,
  charset?: string,
): { encoding: string; line: number; column: number } | undefined {
  const encoding = getBOMEncoding(bytes) ?? encodingWithoutBom(bytes, charset);
  if (attempt(() => new TextDecoder(encoding, { fatal: true }).decode(bytes)) !== undefined) return;
  const text = decodeBytes(bytes, charset);
  return { encoding: encoding.toUpperCase(), ...positionIn(text, text.indexOf('\ufffd')) };
}

export function positionIn(text: string, offset: number): { line: number; column: number } {
  const lines = text.slice(0, offset).split(/\r\n?|\n/);
  return { line: lines.length, column: (lines.at(-1)?.length ?? 0) + 1 };
}
