/** How many bytes at the end of `bytes` could be the start of `needle`. */
function overlap(bytes: Buffer, needle: Buffer): number {
  for (let length = Math.min(needle.length - 1, bytes.length); length > 0; length--) {
    if (bytes.compare(needle, 0, length, bytes.length - length) === 0) return length;
  }
  return 0;
}

/** Finds a needle in a stream, across chunks, and holds back only what could be its start. */
export class NeedleFilter {
  private held: Buffer = Buffer.alloc(0);

  constructor(
    private readonly needle: Buffer,
    private readonly onBytes: (bytes: Buffer) => void,
    private readonly onNeedle: () => void,
  ) {}

  push(chunk: Buffer): void {
    let rest = this.held.length > 0 ? Buffer.concat([this.held, chunk]) : chunk;
    for (let at; (at = rest.indexOf(this.needle)) >= 0;) {
      this.pass(rest.subarray(0, at));
      rest = rest.subarray(at + this.needle.length);
      this.onNeedle();
    }
    const end = rest.length - overlap(rest, this.needle);
    this.held = rest.subarray(end);
    this.pass(rest.subarray(0, end));
  }

  flush(): void {
    this.pass(this.held);
    this.held = Buffer.alloc(0);
  }

  private pass(bytes: Buffer): void {
    if (bytes.length > 0) this.onBytes(bytes);
  }
}
