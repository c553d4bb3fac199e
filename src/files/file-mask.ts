import type { SecretMask } from '../common/secret-mask';

/** As in Git, a file is binary if it has a zero among this many of its first bytes. */
const SNIFFED_BYTES = 8000;

/**
 * Hides secrets in a text file as it streams. Binary files are not changed, since that would
 * corrupt them.
 */
export class FileMask {
  private isText?: boolean;
  /** A secret may span two chunks, so the end of each chunk is held back until the next arrives. */
  private tail: Buffer = Buffer.alloc(0);

  constructor(private readonly mask: SecretMask) {}

  push(piece: Buffer, isLast: boolean): Buffer {
    this.isText ??= !piece.subarray(0, SNIFFED_BYTES).includes(0);
    if (!this.isText) return piece;
    const masked = this.mask.bytes(Buffer.concat([this.tail, piece]));
    // A UTF-16 unit takes up to three bytes.
    const end = isLast ? masked.length : Math.max(0, masked.length - 3 * this.mask.longest);
    this.tail = masked.subarray(end);
    return masked.subarray(0, end);
  }
}
