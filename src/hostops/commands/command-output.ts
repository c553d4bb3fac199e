import { createHash } from 'node:crypto';
import { z } from 'zod';
import type { StreamName } from '../remote/remote-shell';
import { HeadAndTail } from './head-and-tail';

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

  constructor(maxBytes: number) {
    this.kept = { stdout: new HeadAndTail(maxBytes), stderr: new HeadAndTail(maxBytes) };
  }

  push(stream: StreamName, chunk: Buffer): void {
    this.kept[stream].push(chunk);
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

/** Output that can be compared with another's as a whole, the part that is left out too. */
export class HashedOutput extends CommandOutput {
  private readonly hashes = { stdout: createHash('sha256'), stderr: createHash('sha256') };

  override push(stream: StreamName, chunk: Buffer): void {
    super.push(stream, chunk);
    this.hashes[stream].update(chunk);
  }

  digest(): string {
    return this.hashes.stdout.copy().digest('hex') + this.hashes.stderr.copy().digest('hex');
  }
}
