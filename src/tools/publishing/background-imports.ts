import { isDeepStrictEqual } from 'node:util';
import { LoadError } from '../../sandbox/sandbox.errors';

/** Enough that one slow install holds up no other entry, and few enough to leave room for calls. */
const CONCURRENCY = 3;
/** If the upload was not at fault, as when an index is down, it is retried with exponential backoff. */
const FIRST_RETRY_MS = 2_000;
const LONGEST_RETRY_MS = 600_000;

interface Attempt<Upload> {
  readonly upload: Upload;
  started?: boolean;
  retryMs?: number;
  failure?: string;
}

/** Imports stored uploads that have no declaration. A broken one is not retried until it changes. */
export class BackgroundImports<Upload extends { readonly name: string }> {
  private attempts = new Map<string, Attempt<Upload>>();
  private readonly running = new Set<Promise<void>>();
  private stopped = false;

  constructor(
    private readonly importOne: (upload: Upload) => Promise<void>,
    private readonly afterEach: () => Promise<void>,
  ) {}

  setWanted(uploads: readonly Upload[]): void {
    this.attempts = new Map(
      uploads.map((upload) => {
        const earlier = this.attempts.get(upload.name);
        const isSame = earlier && isDeepStrictEqual(earlier.upload, upload);
        return [upload.name, isSame ? earlier : { upload }];
      }),
    );
    this.startMore();
  }

  failure(name: string): string | undefined {
    return this.attempts.get(name)?.failure;
  }

  async idle(): Promise<void> {
    while (this.running.size > 0) await Promise.all(this.running);
  }

  stop(): void {
    this.stopped = true;
  }

  private startMore(): void {
    for (const attempt of this.attempts.values()) {
      if (this.stopped || this.running.size >= CONCURRENCY) return;
      if (attempt.started) continue;
      attempt.started = true;
      const run = this.run(attempt).finally(() => {
        this.running.delete(run);
        this.startMore();
      });
      this.running.add(run);
    }
  }

  private async run(attempt: Attempt<Upload>): Promise<void> {
    try {
      await this.importOne(attempt.upload);
    } catch (error) {
      attempt.failure = (error as Error).message;
      if (!(error instanceof LoadError)) {
        const pause = attempt.retryMs ?? FIRST_RETRY_MS;
        attempt.retryMs = Math.min(2 * pause, LONGEST_RETRY_MS);
        setTimeout(() => {
          attempt.started = false;
          this.startMore();
        }, pause).unref();
      }
    }
    if (!this.stopped) await this.afterEach();
  }
}
