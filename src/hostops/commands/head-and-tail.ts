import { wholeCharacters } from '../../common/utf8';

export interface KeptText {
  readonly text: string;
  readonly truncated: boolean;
}

/** Keeps the start and the end of a stream of any length: errors come last, and headings first. */
export class HeadAndTail {
  totalBytes = 0;
  private head: Buffer = Buffer.alloc(0);
  private tail: Buffer = Buffer.alloc(0);

  constructor(private readonly maxBytes: number) {}

  push(chunk: Buffer): void {
    this.totalBytes += chunk.length;
    const room = this.maxBytes - this.head.length;
    if (room > 0) this.head = Buffer.concat([this.head, chunk.subarray(0, room)]);
    const recent = Buffer.concat([this.tail, chunk.subarray(-this.maxBytes)]);
    this.tail = recent.subarray(-Math.ceil(this.maxBytes / 2));
  }

  /** At most `limit` bytes of the stream, with a line that says how many are left out between. */
  read(limit = this.maxBytes): KeptText {
    if (this.totalBytes <= limit) return { text: this.head.toString(), truncated: false };
    const head = wholeCharacters(this.head.subarray(0, Math.floor(limit / 2)), 'end');
    const tail = wholeCharacters(this.tail.subarray(-Math.ceil(limit / 2)), 'start');
    const omitted = this.totalBytes - head.length - tail.length;
    const text = `${head.toString()}\n[… ${omitted} bytes left out …]\n${tail.toString()}`;
    return { text, truncated: true };
  }
}
