const NEWLINE = 0x0a;

/** Cuts a byte stream into lines, and never holds more than one line of the allowed size. */
export class LineSplitter {
  private partial = Buffer.alloc(0);
  private partialBytes = 0;
  private skipping = false;

  constructor(
    private readonly maxBytes: number,
    private readonly onLine: (line: string) => void,
    /** Called as soon as a line is too long, without waiting for its end, which is then skipped. */
    private readonly onTooLong: () => void,
  ) {}

  push(chunk: Buffer): void {
    for (let start = 0; start < chunk.length;) {
      const newline = chunk.indexOf(NEWLINE, start);
      const end = newline < 0 ? chunk.length : newline;
      if (this.skipping || this.partialBytes + end - start > this.maxBytes) {
        if (!this.skipping) this.onTooLong();
        this.skipping = newline < 0;
        this.release();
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

  // One growing buffer: a list of chunks would cost an object for each byte that is dripped in.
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
