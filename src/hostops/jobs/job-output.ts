import type { OutputWindow } from './output-piece';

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
