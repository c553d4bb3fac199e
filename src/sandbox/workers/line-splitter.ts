const NEWLINE = 0x0a;
/** What is kept of each end of a line that is too long. */
const EDGE_BYTES = 128;

/** Cuts a byte stream into lines, and never holds more than one line of the allowed size. */
export class LineSplitter {
  private partial = Buffer.alloc(0);
  private partialBytes = 0;
  private skipped?: { head: string; tail: string };

  constructor(
    private readonly maxBytes: number,
    private readonly onLine: (line: string) => void,
    /** Called as soon as a line is too long, without waiting for its end, which is then skipped. */
    private readonly onTooLong: () => void,
    /** Called at the end of such a line, with its first and last bytes. */
    private readonly onSkipped?: (head: string, tail: string) => void,
  ) {}

  push(chunk: Buffer): void {
    for (let start = 0; start < chunk.length;) {
      const newline = chunk.indexOf(NEWLINE, start);
      const end = newline < 0 ? chunk.length : newline;
      if (this.skipped || this.partialBytes + end - start > this.maxBytes) {
        this.skip(chunk.subarray(start, end), newline >= 0);
      } else if (newline < 0) {
        this.hold(chunk.subarray(start, end));
      } else if (this.partialBytes === 0) {
        this.onLine(chunk.toString('utf8', start, end));
      } else {
        this.hold(chunk.subarray(start, end));
        this.onLine(this.partial.toString('utf8', 0, this.partialBytes));
        this.release();
      }
      start = end + 1;
    }
  }

  get isSkipping(): boolean {
    return this.skipped !== undefined;
  }

  private skip(piece: Buffer, isLast: boolean): void {
    if (!this.skipped) this.onTooLong();
    const held = this.partial.subarray(0, this.partialBytes);
    const before = this.skipped?.tail ?? tailOf(held);
    const head = this.skipped?.head ?? (headOf(held) + headOf(piece)).slice(0, EDGE_BYTES);
    const tail = (before + tailOf(piece)).slice(-EDGE_BYTES);
    this.skipped = isLast ? undefined : { head, tail };
    this.release();
    if (isLast) this.onSkipped?.(head, tail);
  }

  // Uses one growing buffer, because a list of chunks would cost an object per byte for a slow sender.
  private hold(piece: Buffer): void {
    const needed = this.partialBytes + piece.length;
    if (needed > this.partial.length) {
      const grown = Buffer.allocUnsafe(Math.min(2 * needed, this.maxBytes));
      this.partial.copy(grown, 0, 0, this.partialBytes);
      this.partial = grown;
    }
    this.partialBytes += piece.copy(this.partial, this.partialBytes);
  }

  private release(): void {
    this.partial = Buffer.alloc(0);
    this.partialBytes = 0;
  }
}

function headOf(bytes: Buffer): string {
  return bytes.toString('latin1', 0, EDGE_BYTES);
}

function tailOf(bytes: Buffer): string {
  return bytes.subarray(-EDGE_BYTES).toString('latin1');
}
