import { Injectable, type OnModuleDestroy } from '@nestjs/common';
import { within } from '../common/within';

/** Tracks start-up work that goes on in the background. */
@Injectable()
export class ReadinessService implements OnModuleDestroy {
  private readonly pending = new Map<Promise<unknown>, string>();
  private stopping = false;

  /** Why the server should get no traffic now; undefined once it is ready. */
  get notReadyReason(): string | undefined {
    return this.stopping ? 'stopping' : [...this.pending.values()][0];
  }

  waitFor(activity: string, work: Promise<unknown>): void {
    const finished = work.finally(() => this.pending.delete(finished));
    this.pending.set(finished, activity);
  }

  /** Resolves once the start-up work is done, or the wait is over. */
  async settled(maxWaitMs: number): Promise<void> {
    await within(maxWaitMs, Promise.all(this.pending.keys()));
  }

  onModuleDestroy(): void {
    this.stopping = true;
  }
}
