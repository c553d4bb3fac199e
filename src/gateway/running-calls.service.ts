import { setTimeout as sleep } from 'node:timers/promises';
import { type BeforeApplicationShutdown, Injectable } from '@nestjs/common';
import { KeysService } from '../access/keys/keys.service';
import type { CallContext } from '../common/call-context';
import { Chain } from '../common/chain';
import { within } from '../common/within';
import { Settings } from '../config/settings';
import { CallLogService } from '../observability/activity/call-log.service';
import { MetricsService } from '../observability/metrics/metrics.service';
import type { Call } from './call';

/** How long cancelled calls get to clean up when the server stops. */
const CLEAN_UP_MS = 5_000;

/** The calls under way. One ends with the call that made it, with its key, and with the server. */
@Injectable()
export class RunningCalls implements BeforeApplicationShutdown {
  stopping = false;
  private readonly running = new Chain<{ context: CallContext; ended: Promise<unknown> }>();

  constructor(
    private readonly settings: Settings,
    private readonly callLog: CallLogService,
    keys: KeysService,
    metrics: MetricsService,
  ) {
    keys.onRevoked((id) => {
      for (const { context } of this.running) {
        if (context.caller.id === id) context.cancellation.cancel();
      }
    });
    metrics.gauge('calls_running', 'Calls under way.', () => this.running.size);
  }

  track<Outcome>(context: CallContext, result: Promise<Outcome>): Call<Outcome> {
    const { trace, cancellation } = context;
    const cancel = (): void => {
      if (!trace.ended) cancellation.cancel();
    };
    const forget = (): void => {
      trace.ended = true;
      this.running.delete(link);
      trace.parent?.children?.delete(cancel);
      trace.children?.forEach((cancelChild) => cancelChild());
    };
    if (trace.parent) (trace.parent.children ??= new Set()).add(cancel);
    const link = this.running.add({ context, ended: result.then(forget, forget) });
    return { result, cancel };
  }

  async beforeApplicationShutdown(): Promise<void> {
    this.stopping = true;
    await this.drain(this.settings.limits.shutdownSeconds * 1000);
    for (const { context } of this.running) context.cancellation.cancel();
    await this.drain(CLEAN_UP_MS);
    await this.callLog.flush();
  }

  private async drain(maxWaitMs: number): Promise<void> {
    if (this.running.size === 0) return;
    await within(maxWaitMs, Promise.all([...this.running].map(({ ended }) => ended)));
    // The transports write the last results a few turns later.
    await sleep(50);
  }
}
