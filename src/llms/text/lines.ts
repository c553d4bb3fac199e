const LINE_FEED = 0x0a;

/**
 * The lines of a UTF-8 text, each decoded when it is read. As an array of strings, a full text
 * takes three times its size in memory.
 */
export class Lines {
  /** Where each line ends. */
  private readonly ends: number[] = [];

  constructor(private readonly bytes: Buffer) {
    for (let at = -1; (at = bytes.indexOf(LINE_FEED, at + 1)) >= 0;) this.ends.push(at);
    this.ends.push(bytes.length);
  }

  get length(): number {
    return this.ends.length;
  }

  get(at: number): string | undefined {
    return at >= 0 && at < this.length ? this.text(at, at + 1) : undefined;
  }

  /** From the line `from` up to the line `to`, or to the end if that comes first. */
  text(from: number, to: number): string {
    const last = Math.min(to, this.length) - 1;
    if (last < from) return '';
    return this.bytes.toString('utf8', (this.ends[from - 1] ?? -1) + 1, this.ends[last]);
  }

  slice(from: number, to: number): string[] {
    return from < Math.min(to, this.length) ? this.text(from, to).split('\n') : [];
  }
}
