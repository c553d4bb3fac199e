import { Injectable, Logger } from '@nestjs/common';
import { actorId } from '../access/caller';
import type { CallContext } from '../common/call-context';
import { CANCELLED } from '../common/cancellation';
import { INTERNAL_ERROR } from '../common/refusals';
import { Settings } from '../config/settings';
import { CallLogService } from '../observability/activity/call-log.service';
import type { FinishedCall, Outcome } from '../observability/activity/finished-call';

/** Writes down how calls end: in the call log, the audit trail and the server's own log. */
@Injectable()
export class CallRecorder {
  private readonly logger = new Logger('Calls');

  constructor(
    private readonly callLog: CallLogService,
    private readonly settings: Settings,
  ) {}

  record(
    { caller, trace, cancellation }: CallContext,
    { name, args }: Pick<FinishedCall, 'name' | 'args'>,
    source: FinishedCall['source'],
    ending: Exclude<Outcome, 'cancelled'>,
    error?: string,
  ): FinishedCall {
    const finished: FinishedCall = {
      caller,
      trace,
      name,
      source,
      args,
      outcome: ending === 'error' && cancellation.cancelled ? 'cancelled' : ending,
      error,
      durationMs: performance.now() - trace.startedAt,
      endedAt: Date.now(),
    };
    this.callLog.record(finished);
    if (source) this.logEnding(finished);
    return finished;
  }

  audit(finished: FinishedCall): Promise<void> {
    return this.callLog.audit(finished);
  }

  /** What to tell the client of an error that nobody expected. Its details go to the log alone. */
  explain(error: unknown, { cancellation }: CallContext): string {
    if (cancellation.cancelled) return CANCELLED;
    this.logger.error(error);
    return INTERNAL_ERROR;
  }

  // Arguments and results may hold secrets, so the server's own log gets neither.
  private logEnding({ caller, name, outcome, durationMs }: FinishedCall): void {
    const failed = outcome !== 'ok';
    if (!failed && this.settings.general.logLevel !== 'debug') return;
    const line = `${name}, called by ${actorId(caller)}, ${failed ? 'failed' : 'ended'} after ${durationMs.toFixed(1)} ms`;
    if (failed) this.logger.log(line);
    else this.logger.debug(line);
  }
}
