import { hostname } from 'node:os';
import { Injectable } from '@nestjs/common';
import { RightsCache } from '../access/rights-cache.service';
import { CallRecords } from '../calls/background/call-records.service';
import { stateOf } from '../calls/background/held-calls.service';
import type { Call } from '../calls/call';
import { CallRegistry } from '../calls/call-registry.service';
import { argumentsWithoutFiles } from '../calls/files/file-arguments';
import { QueueSize } from '../calls/queue-size.service';
import { actorId } from '../common/caller-ids';
import { Refusal } from '../common/refusals';
import { within } from '../common/within';
import { Settings } from '../config/settings';
import { pageOf } from '../http/page.dto';
import { CallLogService } from '../observability/activity/call-log.service';
import { PoolStatus } from '../sandbox/pool/pool-status';
import { type StoredCall, StoredCallsRepository } from '../storage/calls/stored-calls.repository';
import { timeOf } from '../storage/logs/entry-id';
import type { Running, RunningCall, RunningQuery } from './running.dto';

/** A short wait, since this replica's own state matters most when the store is slow. */
const STORE_WAIT_MS = 2000;

/**
 * Combines the call registry, the stored calls and the pool into one view. It adds no cost to
 * calls.
 */
@Injectable()
export class RunningService {
  private readonly replica = `${hostname()}, process ${process.pid}`;

  constructor(
    private readonly registry: CallRegistry,
    private readonly stored: StoredCallsRepository,
    private readonly records: CallRecords,
    private readonly pool: PoolStatus,
    private readonly queueSize: QueueSize,
    private readonly callLog: CallLogService,
    private readonly rights: RightsCache,
    private readonly settings: Settings,
  ) {}

  async read(query: RunningQuery): Promise<Running> {
    const { elsewhere = [], problem } = await this.readStore();
    const waits = this.pool.waits();
    // A call with no target has only a name that its caller typed, and is about to be refused.
    const calls = this.registry.all.filter(({ target }) => target);
    const here = new Map(calls.map((call) => [call.id, call]));
    const all = [
      ...calls.map((call) => fromRegistry(call, waits.has(call.context.signal))),
      ...elsewhere.filter(({ id }) => !here.has(id)).map(fromStore),
    ];
    const found = all.filter((call) => matches(call, query.q));
    const page = pageOf(found, ({ id }) => id, query);
    const { waitingCalls, queueBytes } = this.settings.limits;
    return {
      replica: this.replica,
      ...page,
      items: page.items.map((item) => ({
        ...item,
        arguments: this.argumentsOf(here.get(item.id)),
      })),
      store_problem: problem,
      queue: {
        calls: waits.size,
        max_calls: waitingCalls,
        longest_wait_ms: Math.round([...waits.values()].reduce((a, b) => Math.max(a, b), 0)),
        bytes: this.queueSize.bytes,
        max_bytes: queueBytes,
      },
      workers: this.workers(),
    };
  }

  private async readStore(): Promise<{ elsewhere?: StoredCall[]; problem?: string }> {
    try {
      const open = await within(STORE_WAIT_MS, this.stored.open.all());
      if (!open) return { problem: 'The store does not answer.' };
      return {
        elsewhere: [...open.values()].filter(({ server }) => server !== this.records.server),
      };
    } catch (error) {
      if (error instanceof Refusal) return { problem: error.message };
      throw error;
    }
  }

  private argumentsOf(call: Call | undefined): unknown {
    if (!call) return undefined;
    return this.callLog.loggedArguments(argumentsWithoutFiles(call), call.target?.entry.unlogged);
  }

  private workers(): Running['workers'] {
    const { limit, ...totals } = this.pool.totals;
    const groups = this.pool.groups().map(({ owner, ...group }) => ({
      ...group,
      caller: owner ? { id: owner, name: this.rights.holders.get(owner)?.caller.name } : undefined,
    }));
    groups.sort((a, b) => (b.bytes ?? 0) - (a.bytes ?? 0));
    return { ...totals, max_bytes: limit, groups };
  }
}

function matches({ tool, upload, inside, caller }: RunningCall, q = ''): boolean {
  const part = q.trim().toLowerCase();
  const names = [tool, upload, inside, caller.id, caller.name];
  return names.some((name) => name?.toLowerCase().includes(part));
}

function fromRegistry(call: Call, isQueued: boolean): RunningCall {
  const { id, root, stored } = call;
  return {
    id,
    tool: call.name,
    upload: call.target?.entry.origin?.upload,
    caller: { id: actorId(root.caller), name: root.caller.name },
    inside: root === call ? undefined : root.name,
    started_at: timeOf(id),
    state: stateHere(call, isQueued),
    background: call.detached,
    here: true,
    approval: stored?.approval !== undefined,
    progress: stateOf(call).progress,
  };
}

function stateHere(call: Call, isQueued: boolean): RunningCall['state'] {
  if (call.abortReason) return 'cancelling';
  if (call.stored?.status === 'pending' || call.approvalsAwaited > 0) return 'awaiting_approval';
  if (call.questionsOpen > 0 || call.state === 'parked') return 'awaiting_input';
  return isQueued ? 'queued' : 'running';
}

function fromStore(call: StoredCall): RunningCall {
  const { id, tool, owner, inside, approval, progress } = call;
  return {
    id,
    tool,
    upload: approval?.upload,
    caller: { id: owner.id, name: owner.name },
    inside: inside?.tool,
    started_at: timeOf(id),
    state: storedState(call),
    // A call is stored either for approval, perhaps before its request is answered, or to run in
    // the background.
    background: !approval,
    here: false,
    approval: approval !== undefined,
    progress,
  };
}

function storedState(call: StoredCall): RunningCall['state'] {
  if (call.cancel_requested) return 'cancelling';
  if (call.status === 'pending' || call.waiting) return 'awaiting_approval';
  return call.questions ? 'awaiting_input' : 'running';
}
