import type { ProtocolError, Result } from '@modelcontextprotocol/server';
import { Injectable, Logger } from '@nestjs/common';
import { rootCallerId } from '../../common/caller-ids';
import { quoteLimit } from '../../config/limit';
import { Settings } from '../../config/settings';
import type { StoredResult } from '../../storage/calls/stored-calls.repository';
import { type Call, CallRefusedError, type CallStep } from '../call';
import { handleResult } from './call-status';
import { HeldCalls } from './held-calls.service';

const RETRY_MS = 250;

interface LongCall {
  timer?: NodeJS.Timeout;
  /** Under way, or done. */
  detaching?: Promise<void>;
  hasEnded?: boolean;
}

/**
 * Lets a call outlive its request. After a while the request is answered with the call's id, and the
 * call's outcome goes to the store. A call that ends before that is never stored for it.
 */
@Injectable()
export class BackgroundStep implements CallStep {
  private readonly logger = new Logger('Calls');
  private readonly long = new Map<Call, LongCall>();

  constructor(
    private readonly held: HeldCalls,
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

  /** Says that the call, and so the outermost one, may take long. Refuses a caller who has too many such calls. */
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
    // Only a tool's result has room for a call's id.
    if (
      long.timer ||
      root.detached ||
      root.state === 'ended' ||
      root.request.method !== 'tools/call'
    )
      return;
    this.long.set(root, long);
    const seconds = Math.min(approvals.handleSeconds, root.client.maxWaitSeconds ?? Infinity);
    const waitMs = seconds * 1000 - (performance.now() - root.startedAt);
    long.timer = setTimeout(() => void this.detach(root), Math.max(0, waitMs));
  }

  /** Answers the call's request now. Where it cannot, the request goes on waiting, and this is tried again. */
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
    // A question needs the request, and a call that is being stored for approval has no record yet.
    if (call.questionsOpen > 0 || (!call.stored && call.needsApproval)) return;
    try {
      const stored = call.stored ?? (await this.held.keep(call, { status: 'running' }));
      const isOver =
        long.hasEnded ?? (call.abortReason !== undefined && call.abortReason !== 'released');
      if (isOver || call.questionsOpen > 0) return;
      call.detach(
        handleResult({ ...stored, waiting: call.approvalsAwaited > 0 }, call.target?.definition),
      );
    } catch (error) {
      this.logger.debug(
        `A call keeps its request, as it cannot be stored: ${(error as Error).message}`,
      );
    }
  }

  private isLong(call: Call): boolean {
    return call.stored !== undefined || this.long.has(call);
  }

  private async end(call: Call, outcome: StoredResult): Promise<void> {
    // It goes on elsewhere, or after the restart.
    if (call.abortReason === 'released') await this.detach(call);
    const long = this.long.get(call) ?? {};
    long.hasEnded = true;
    clearTimeout(long.timer);
    this.long.delete(call);
    await long.detaching;
    await this.held.finish(call, outcome);
  }
}
