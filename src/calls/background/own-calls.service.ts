import { type CallToolResult, ProtocolError } from '@modelcontextprotocol/server';
import { Injectable, type OnModuleDestroy } from '@nestjs/common';
import type { Caller } from '../../access/caller';
import { actorId } from '../../common/caller-ids';
import { NotFoundError } from '../../common/refusals';
import { toolError } from '../../common/tool-error';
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

/** For a cancelled call to end. */
const CANCEL_WAIT_SECONDS = 5;

/** A caller's own stored calls, on whichever server they are. Another's is as good as unknown. */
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
    const timer = setTimeout(() => over.abort(), seconds * 1000);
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
    await this.find(caller, id);
    await this.records.update(id, (call) => {
      if (isUnstarted(call)) return { status: 'cancelled' };
      return isOpen(call) ? { cancel_requested: true } : undefined;
    });
    return this.wait(caller, id, CANCEL_WAIT_SECONDS, signal);
  }

  /** What the call's request would have got, had it waited. That may be a `ProtocolError`. */
  async resultOf(call: StoredCall): Promise<CallToolResult> {
    const { result, error } =
      (call.status === 'completed' && (await this.calls.results.find(call.id))) || {};
    if (error) throw new ProtocolError(error.code, error.message, error.data);
    return (result as CallToolResult | undefined) ?? toolError(describeStatus(call));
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
