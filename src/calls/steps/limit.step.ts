import type { Result } from '@modelcontextprotocol/server';
import { Injectable } from '@nestjs/common';
import { parsedSize } from '../../common/deep-json';
import { nestsDeeperThan } from '../../common/exact-json';
import { isToolError } from '../../common/tool-error';
import { quoteLimit } from '../../config/limit';
import { Settings } from '../../config/settings';
import { BackgroundStep } from '../background/background.step';
import { type Call, CallRefusedError, type CallStep } from '../call';
import { CallRegistry } from '../call-registry.service';
import { QueueSize } from '../queue-size.service';
import { RateLimiter } from '../rate-limiter';

const STOPPING = 'The server is stopping.';

/** Refuses a call that is past a limit, and any new call while the server stops. */
@Injectable()
export class LimitStep implements CallStep {
  constructor(
    private readonly registry: CallRegistry,
    private readonly rates: RateLimiter,
    private readonly queue: QueueSize,
    private readonly background: BackgroundStep,
    private readonly settings: Settings,
  ) {}

  async handle(call: Call, next: () => Promise<Result>): Promise<Result> {
    // A call that is taken over from another server has been counted there.
    if (!call.stored) this.assertWithinLimits(call);
    if (!call.reservation) this.reserve(call);
    const retrySeconds = call.stored ? 0 : this.rates.take(call.caller);
    if (retrySeconds !== 0) assertMayStart(call, await retrySeconds);
    if (call.target?.entry.origin?.background && !call.parent) this.background.expectLong(call);
    const result = await next();
    if (!this.registry.stopping || !isToolError(result)) return result;
    return { ...result, content: [...result.content, { type: 'text', text: STOPPING }] };
  }

  /** For stdio and `box.call`, whose requests are already in memory. A runbook uses its caller's quota. */
  private reserve(call: Call): void {
    // The registry releases it when the call ends.
    call.reservation = this.queue.reserve(call.root.caller);
    call.reservation.growTo(parsedSize(JSON.stringify(call.args)));
  }

  private assertWithinLimits({ args, parent, context }: Call): void {
    const { limits } = this.settings;
    // A runbook that is finishing during shutdown must still be able to make nested calls.
    if (this.registry.stopping && !parent) {
      throw new CallRefusedError(`${STOPPING} Nothing was run; retry shortly.`, 503);
    }
    if (nestsDeeperThan(args, limits.depth)) {
      const limit = quoteLimit(limits, 'depth');
      throw new CallRefusedError(`The arguments are nested too deep (${limit}).`, 422);
    }
    if (context.depth > limits.callDepth) {
      const limit = quoteLimit(limits, 'callDepth');
      throw new CallRefusedError(`Calls between tools are nested too deep (${limit}).`, 422);
    }
  }
}

function assertMayStart({ caller, context }: Call, retrySeconds: number): void {
  if (retrySeconds > 0) {
    const message = `This key may make ${caller.callsPerMinute} calls a minute. Nothing was run; retry in ${retrySeconds} s.`;
    throw new CallRefusedError(message, 429, retrySeconds);
  }
  // It may have been cancelled, or its key revoked, while the database counted it.
  context.signal.throwIfAborted();
}
