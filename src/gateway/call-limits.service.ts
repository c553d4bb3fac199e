import { Injectable } from '@nestjs/common';
import type { Caller } from '../access/caller';
import type { CallContext } from '../common/call-context';
import { nestsDeeperThan } from '../common/exact-json';
import { quoteLimit } from '../config/limit';
import { Settings } from '../config/settings';
import { RateLimiter } from './rate-limiter';
import { RunningCalls } from './running-calls.service';

export const STOPPING = 'The server is stopping.';

/** Why a call was not run. */
export interface CallRefusal {
  readonly message: string;
  /** For the REST API. */
  readonly status: 422 | 429 | 503;
  readonly retrySeconds?: number;
}

@Injectable()
export class CallLimits {
  private readonly rates = new RateLimiter();

  constructor(
    private readonly running: RunningCalls,
    private readonly settings: Settings,
  ) {}

  /** Counts a call toward its key's rate. Returns 0, or the seconds until the next may start. */
  charge({ id, callsPerMinute }: Caller): number {
    return callsPerMinute === undefined ? 0 : this.rates.take(id, callsPerMinute);
  }

  /** Undefined where the call may run; it then counts toward its key's rate. */
  refusal(args: object, { caller, trace }: CallContext): CallRefusal | undefined {
    const { limits } = this.settings;
    // A runbook that is given time to finish needs its own calls.
    if (this.running.stopping && !trace.parent) {
      return { status: 503, message: `${STOPPING} Nothing was run; retry shortly.` };
    }
    if (nestsDeeperThan(args, limits.depth)) {
      return {
        status: 422,
        message: `The arguments are nested too deep (${quoteLimit(limits, 'depth')}).`,
      };
    }
    if (trace.depth > limits.callDepth) {
      return {
        status: 422,
        message: `Tools call each other too deep (${quoteLimit(limits, 'callDepth')}).`,
      };
    }
    const retrySeconds = this.charge(caller);
    if (!retrySeconds) return undefined;
    const message = `This key may make ${caller.callsPerMinute} calls a minute. Nothing was run; retry in ${retrySeconds} s.`;
    return { status: 429, message, retrySeconds };
  }
}
