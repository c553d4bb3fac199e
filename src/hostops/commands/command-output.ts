import { createHash } from 'node:crypto';
import { z } from 'zod';
import { wholeCharacters } from '../../common/utf8';
import type { StreamName } from '../remote/remote-command';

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
  read(limit = this.maxBytes): { text: string; truncated: boolean } {
    if (this.totalBytes <= limit) return { text: this.head.toString(), truncated: false };
    const head = wholeCharacters(this.head.subarray(0, Math.floor(limit / 2)), 'end');
    const tail = wholeCharacters(this.tail.subarray(-Math.ceil(limit / 2)), 'start');
    const omitted = this.totalBytes - head.length - tail.length;
    const text = `${head.toString()}\n[… ${omitted} bytes left out …]\n${tail.toString()}`;
    return { text, truncated: true };
  }
}

export const outputFields = {
  stdout: z.string(),
  stderr: z.string(),
  stdout_truncated: z.boolean(),
  stderr_truncated: z.boolean(),
  stdout_bytes: z.int(),
  stderr_bytes: z.int(),
};

/** Both streams of one command, in bounded memory. */
export class CommandOutput {
  private readonly kept: Record<StreamName, HeadAndTail>;
  private readonly hashes = { stdout: createHash('sha256'), stderr: createHash('sha256') };

  constructor(maxBytes: number) {
    this.kept = { stdout: new HeadAndTail(maxBytes), stderr: new HeadAndTail(maxBytes) };
  }

  push(stream: StreamName, chunk: Buffer): void {
    this.kept[stream].push(chunk);
    this.hashes[stream].update(chunk);
  }

  /** A hash of all the output, including the part that is left out. */
  digest(): string {
    return this.hashes.stdout.copy().digest('hex') + this.hashes.stderr.copy().digest('hex');
  }

  fields(limit?: number): z.output<z.ZodObject<typeof outputFields>> {
    const [stdout, stderr] = [this.kept.stdout.read(limit), this.kept.stderr.read(limit)];
    return {
      stdout: stdout.text,
      stderr: stderr.text,
      stdout_truncated: stdout.truncated,
      stderr_truncated: stderr.truncated,
      stdout_bytes: this.kept.stdout.totalBytes,
      stderr_bytes: this.kept.stderr.totalBytes,
    };
  }
}
