import type { Writable } from 'node:stream';
import { lineOf } from './guest-message';

const MAX_GATHERED = 65_536;

/** Writes messages to a guest, in order. A write costs as much as several quick calls. */
export class LineWriter {
  private gathered = '';

  constructor(private readonly channel: Writable) {}

  now(message: object): void {
    this.gathered += lineOf(message);
    this.flush();
  }

  /** In one write with those that follow in this turn. */
  soon(message: object): void {
    if (this.gathered === '') process.nextTick(this.flush);
    this.gathered += lineOf(message);
    if (this.gathered.length > MAX_GATHERED) this.flush();
  }

  private readonly flush = (): void => {
    if (this.gathered !== '') this.channel.write(this.gathered);
    this.gathered = '';
  };
}
