import { readFileSync } from 'node:fs';
import { mkdir } from 'node:fs/promises';
import { dirname } from 'node:path';
import pLimit from 'p-limit';
import { z } from 'zod';
import { attempt } from './attempt';
import { replaceFile } from './disk';
import { DAY_MS } from './durations';

/** `at` is in milliseconds since 1970. */
export type Dated<Result> = Result & { readonly at: number };

const KEPT_MS = 30 * DAY_MS;

/** A time in the future counts too, since the clock may have been set back. */
export function isFresh({ at }: { at: number }, seconds: number): boolean {
  return Math.abs(Date.now() - at) < seconds * 1000;
}

/** The latest health check of each of several things, in a file that other processes share. */
export class CheckCache<Result extends object> {
  private readonly schema: z.ZodType<Record<string, Dated<Result>>>;
  private readonly unsaved = new Map<string, Dated<Result>>();
  private readonly recordedAt = new Map<string, number>();
  private readonly underWay = new Set<Set<string>>();
  private readonly writing = pLimit(1);

  constructor(
    private readonly file: () => string,
    result: z.ZodType<Result>,
    private readonly onUnsaved: (error: Error) => void,
  ) {
    this.schema = z.record(z.string(), result.and(z.object({ at: z.number() })));
  }

  /** A corrupt file counts as empty. */
  read(): Map<string, Dated<Result>> {
    const saved = attempt(() => this.schema.parse(JSON.parse(readFileSync(this.file(), 'utf8'))));
    const checks = new Map(Object.entries(saved ?? {}));
    for (const [key, check] of this.unsaved) {
      const other = checks.get(key);
      if (!other || other.at <= check.at || other.at > Date.now()) checks.set(key, check);
    }
    return checks;
  }

  isChecking(key: string): boolean {
    return [...this.underWay].some((keys) => keys.has(key));
  }

  /**
   * Checks several keys. Each result is readable as soon as it is reported, so a slow one delays no
   * other. A result recorded in the meantime is newer, and is kept unless `force` is set.
   */
  async run<Value>(
    keys: readonly string[],
    check: (report: (key: string, result: Result) => void) => Promise<Value>,
    force = false,
  ): Promise<Value> {
    const waiting = new Set(keys);
    const startedAt = Date.now();
    this.underWay.add(waiting);
    try {
      return await check((key, result) => {
        waiting.delete(key);
        const isOvertaken = (this.recordedAt.get(key) ?? 0) > startedAt;
        if (force || !isOvertaken) this.record(key, result);
      });
    } finally {
      this.underWay.delete(waiting);
      await this.save();
    }
  }

  async set(key: string, result: Result): Promise<void> {
    this.record(key, result);
    await this.save();
  }

  private record(key: string, result: Result): void {
    const at = Date.now();
    this.unsaved.set(key, { ...result, at });
    this.recordedAt.set(key, at);
  }

  /** Never rejects: what cannot be written stays in memory. */
  private save(): Promise<void> {
    return this.writing(async () => {
      const written = [...this.unsaved];
      if (written.length === 0) return;
      const kept = [...this.read()].filter(([, check]) => isFresh(check, KEPT_MS / 1000));
      await mkdir(dirname(this.file()), { recursive: true, mode: 0o700 });
      await replaceFile(this.file(), JSON.stringify(Object.fromEntries(kept)));
      for (const [key, check] of written) {
        if (this.unsaved.get(key) === check) this.unsaved.delete(key);
      }
    }).catch(this.onUnsaved);
  }
}
