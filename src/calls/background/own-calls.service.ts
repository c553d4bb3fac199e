import { type CallToolResult, ProtocolError } from '@modelcontextprotocol/server';
import { Injectable, type OnModuleDestroy } from '@nestjs/common';
import type { Caller } from '../../access/caller';
import { actorId } from '../../common/caller-ids';
import { NotFoundError } from '../../common/refusals';
import { toolError } from '../../common/tool-error';
import { isUrlElicitation, urlElicitationResult } from '../../common/url-elicitation';
import { quoteLimit } from '../../config/limit';
import { Settings } from '../../config/settings';
import {
  isOpen,
  isUnstarted,
  type StoredCall,
  StoredCallsRepository,
} from '../../storage/calls/stored-calls.repository';
import { CallRecords } from './call-records.service';
import { describeStatus } from './call-status';

/** How long to wait for a cancelled call to end. */
const CANCEL_WAIT_SECONDS = 5;

/** A caller's own stored calls, on any server. Other callers' calls are reported as not found. */
@Injectable()
export class OwnCalls implements OnModuleDestroy {
  private readonly stopping = new AbortController();

  constructor(
    private readonly calls: StoredCallsRepository,
    private readonly records: CallRecords,
    private readonly settings: Settings,
  ) {}

  /** Newest first. */
  async list(caller: Caller): Promise<StoredCall[]> {
    return (await this.calls.list()).filter((call) => this.isOwn(caller, call));
  }

  async find(caller: Caller, id: string): Promise<StoredCall> {
    const call = await this.calls.find(id);
    if (call && this.isOwn(caller, call)) return call;
    const kept = quoteLimit(this.settings.approvals, 'keptSeconds');
    throw new NotFoundError(
      `You have no call with that id. A call is kept for a limited time after its end (${kept}).`,
    );
  }

  /** Resolves to the call once it has ended, or as it is when the time is over. `onChange` sees each version. */
  async wait(
    caller: Caller,
    id: string,
    seconds: number,
    signal: AbortSignal,
    onChange?: (call: StoredCall) => void,
  ): Promise<StoredCall> {
    let latest = await this.find(caller, id);
    const over = new AbortController();
    const timer = seconds < Infinity ? setTimeout(() => over.abort(), seconds * 1000) : undefined;
    await this.records.until(
      id,
      AbortSignal.any([signal, over.signal, this.stopping.signal]),
      (call) => {
        onChange?.(call);
        latest = call;
        return !isOpen(call);
      },
    );
    clearTimeout(timer);
    return latest;
  }

  /** Does nothing to one that has ended. */
  async cancel(caller: Caller, id: string, signal: AbortSignal): Promise<StoredCall> {
    await this.requestCancel(caller, id);
    return this.wait(caller, id, CANCEL_WAIT_SECONDS, signal);
  }

  /** Does not wait for the call to stop. Resolves to undefined if it had already ended or been cancelled. */
  async requestCancel(caller: Caller, id: string): Promise<StoredCall | undefined> {
    await this.find(caller, id);
    let wasOpen = false;
    const call = await this.records.update(id, (call) => {
      wasOpen = isOpen(call) && !call.cancel_requested;
      if (!wasOpen) return undefined;
      return isUnstarted(call) ? { status: 'cancelled' } : { cancel_requested: true };
    });
    return wasOpen ? call : undefined;
  }

  /** What the call's request would have got, had it waited. That may be a `ProtocolError`. */
  async exactResultOf(call: StoredCall): Promise<CallToolResult> {
    const { result, error } =
      (call.status === 'completed' && (await this.calls.results.find(call.id))) || {};
    if (error) throw ProtocolError.fromError(error.code, error.message, error.data);
    return (result as CallToolResult | undefined) ?? toolError(describeStatus(call));
  }

  /**
   * Like `exactResultOf`, but a URL-elicitation error becomes text, since a retry would not rerun
   * the call.
   */
  resultOf(call: StoredCall): Promise<CallToolResult> {
    return this.exactResultOf(call).catch((error: unknown) => {
      if (isUrlElicitation(error)) return urlElicitationResult(error);
      throw error;
    });
  }

  onModuleDestroy(): void {
    this.stopping.abort();
  }

  private isOwn(caller: Caller, call: StoredCall): boolean {
    const hasExpired =
      !isOpen(call) &&
      Date.now() - Date.parse(call.updated_at) > this.settings.approvals.keptSeconds * 1000;
    return call.owner.id === actorId(caller) && !call.inside && !hasExpired;
  }
}
