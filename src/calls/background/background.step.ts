import type { ProtocolError, Result } from '@modelcontextprotocol/server';
import { Injectable, Logger } from '@nestjs/common';
import { rootCallerId } from '../../common/caller-ids';
import { CANCELLED } from '../../common/tool-error';
import { quoteLimit } from '../../config/limit';
import { Settings } from '../../config/settings';
import type { StoredResult } from '../../storage/calls/stored-calls.repository';
import { type Call, type CallClient, CallRefusedError, type CallStep } from '../call';
import { handleResult } from './call-status';
import { CallQuestions } from './call-questions.service';
import { HeldCalls } from './held-calls.service';

const RETRY_MS = 250;
/** A call that ends or asks a question within this time is not stored, and its client need not poll. */
const WAIT_BEFORE_TASK_SECONDS = 0.5;

interface LongCall {
  timer?: NodeJS.Timeout;
  /** Set once detaching has begun. */
  detaching?: Promise<void>;
  hasEnded?: boolean;
}

/**
 * Lets a call outlive its request. After a while the request is answered with the call's id or a task,
 * and the call's outcome goes to the store. A call that ends before that is never stored for it.
 */
@Injectable()
export class BackgroundStep implements CallStep {
  private readonly logger = new Logger('Calls');
  private readonly long = new Map<Call, LongCall>();

  constructor(
    private readonly held: HeldCalls,
    private readonly questions: CallQuestions,
    private readonly settings: Settings,
  ) {}

  handle(call: Call, next: () => Promise<Result>): Promise<Result> {
    if (call.stored) this.held.resume(call);
    return next().then(
      (result) => (this.isLong(call) ? this.end(call, { result }).then(() => result) : result),
      async (error: ProtocolError) => {
        const { code, message, data } = error;
        if (this.isLong(call)) await this.end(call, { error: { code, message, data } });
        throw error;
      },
    );
  }

  /** Marks the call and its outermost call as possibly long. Throws if the caller has too many such calls. */
  expectLong(call: Call): void {
    const { root } = call;
    const owner = rootCallerId(root.caller);
    const { approvals } = this.settings;
    const count = [...this.long.keys()].filter(
      (each) => each !== call && rootCallerId(each.root.caller) === owner,
    ).length;
    if (count >= approvals.longCalls && !call.stored) {
      throw new CallRefusedError(
        `Too many of your calls wait for approval or run in the background (${quoteLimit(approvals, 'longCalls')}). Nothing was run; wait for one, or cancel one.`,
        429,
      );
    }
    if (!this.long.has(call)) this.long.set(call, {});
    const long = this.long.get(root) ?? {};
    // Only a tool result can carry a call id.
    if (
      long.timer ||
      root.detached ||
      root.state === 'ended' ||
      root.request.method !== 'tools/call'
    )
      return;
    this.long.set(root, long);
    const seconds = Math.min(approvals.handleSeconds, maxWaitSecondsOf(root.client));
    const waitMs = seconds * 1000 - (performance.now() - root.startedAt);
    long.timer = setTimeout(() => void this.detach(root), Math.max(0, waitMs));
  }

  /** For a call that must be answered with a task. Refuses the call if the task cannot be stored. */
  async detachOrRefuse(call: Call): Promise<void> {
    // An attempt that is in progress may have begun before the call could be stored, so try again after it.
    await this.long.get(call)?.detaching;
    await this.detach(call);
    if (call.detached) return;
    if (call.abortReason) throw new Error(CANCELLED);
    throw new CallRefusedError(
      'The task could not be stored. Nothing was run; retry shortly.',
      503,
    );
  }

  /**
   * Answers the call's request now. If that is not possible yet, the request keeps waiting and this
   * is retried.
   */
  detach(call: Call): Promise<void> {
    const long = this.long.get(call);
    if (!long || call.detached) return Promise.resolve();
    return (long.detaching ??= this.tryToDetach(call, long).then(() => {
      if (call.detached || long.hasEnded) return;
      long.detaching = undefined;
      long.timer = setTimeout(() => void this.detach(call), RETRY_MS);
    }));
  }

  private async tryToDetach(call: Call, long: LongCall): Promise<void> {
    // An open question needs the request. A call that has not started may still be stored as pending.
    if (call.questionsOpen > 0 || !(call.stored ?? call.hasStarted)) return;
    try {
      const stored = call.stored ?? (await this.held.keep(call, { status: 'running' }));
      const isAborted = call.abortReason !== undefined && call.abortReason !== 'released';
      if (isAborted || call.questionsOpen > 0) return;
      const shown = { ...stored, waiting: call.approvalsAwaited > 0 };
      const { tasks } = call.client;
      if (tasks && tasks.use !== 'none') {
        const client = { ...this.questions.clientOf(stored), ...tasks.listenerFor?.(call.id) };
        call.detach(tasks.created(shown), client);
      } else if (!long.hasEnded) call.detach(handleResult(shown, call.target?.definition));
    } catch (error) {
      this.logger.debug(
        `Could not store a long call, so its request keeps waiting: ${(error as Error).message}`,
      );
    }
  }

  private isLong(call: Call): boolean {
    return call.stored !== undefined || this.long.has(call);
  }

  private async end(call: Call, outcome: StoredResult): Promise<void> {
    // The client still needs an id if the call continues on another server or after a restart, or
    // if it required a task and was denied before it got one.
    if (call.abortReason === 'released' || call.client.tasks?.use === 'demanded')
      await this.detach(call);
    const long = this.long.get(call) ?? {};
    long.hasEnded = true;
    clearTimeout(long.timer);
    this.long.delete(call);
    await long.detaching;
    await this.held.finish(call, outcome);
  }
}

function maxWaitSecondsOf({ tasks, maxWaitSeconds }: CallClient): number {
  if (tasks?.use === 'demanded') return 0;
  return maxWaitSeconds ?? (tasks?.use === 'accepted' ? WAIT_BEFORE_TASK_SECONDS : Infinity);
}
