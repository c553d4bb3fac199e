import { Injectable } from '@nestjs/common';
import { removeItem } from '../../common/remove-item';
import { CANCELLED } from '../../common/tool-error';
import { quoteLimit } from '../../config/limit';
import { Settings } from '../../config/settings';
import { NoWorkerError } from '../sandbox.errors';
import type { CallKind } from './pooled-program';
import type { Lane, Lease, Waiter, WorkerGroup } from './worker-group';

const MAX_RETRY_SECONDS = 60;

interface Queued {
  readonly waiter: Waiter;
  readonly group: WorkerGroup;
}

/** All calls that wait for a worker. Its capacity is divided fairly among callers. */
@Injectable()
export class CallQueue {
  /** The groups that have waiting calls. */
  readonly groups = new Set<WorkerGroup>();
  length = 0;
  /** Each caller's calls, in order of arrival. */
  private readonly byOwner = new Map<string, Queued[]>();

  constructor(private readonly settings: Settings) {}

  /** Rejects with `NoWorkerError` where the call is refused or cancelled. */
  add(group: WorkerGroup, lane: Lane, call: CallKind, signal?: AbortSignal): Promise<Lease> {
    return new Promise((resolve, reject) => {
      if (signal?.aborted) throw new NoWorkerError(CANCELLED);
      if (this.length >= this.settings.limits.waitingCalls) this.makeRoom(group, lane.owner);

      const own = this.byOwner.get(lane.owner) ?? [];
      const cancel = (): void => waiter.reject(new NoWorkerError(CANCELLED));
      const dequeueAnd =
        <T>(settle: (value: T) => void) =>
        (value: T): void => {
          signal?.removeEventListener('abort', cancel);
          removeItem(lane.waiters, waiter);
          removeItem(own, queued);
          this.length--;
          if (own.length === 0) this.byOwner.delete(lane.owner);
          if (--group.waiting === 0) this.groups.delete(group);
          settle(value);
        };
      const since = performance.now();
      const waiter: Waiter = {
        tool: call.tool,
        alone: call.alone,
        lane,
        since,
        signal,
        timedFrom: group.size > group.starting ? since : undefined,
        resolve: dequeueAnd(resolve),
        reject: dequeueAnd(reject),
      };
      const queued = { waiter, group };
      signal?.addEventListener('abort', cancel);
      lane.waiters.push(waiter);
      if (own.push(queued) === 1) this.byOwner.set(lane.owner, own);
      if (group.waiting++ === 0) this.groups.add(group);
      this.length++;
    });
  }

  /**
   * Rejects calls that have waited too long. Waiting for a group's first worker to install and
   * import does not count, since those steps have their own timeouts.
   */
  refuseOverdue(): void {
    const { limits } = this.settings;
    const cutOff = performance.now() - limits.queueSeconds * 1000;
    for (const group of this.groups) {
      const isLoading = group.starting > 0 && group.starting === group.size;
      if (group.waitingSince > cutOff) continue;
      const reason = `the call waited too long for a worker (${quoteLimit(limits, 'queueSeconds')})`;
      for (const waiter of group.waiters) {
        const from = waiter.timedFrom ?? (isLoading ? Infinity : waiter.since);
        if (from <= cutOff) waiter.reject(busy(group, `${reason}, and has not run`));
      }
    }
  }

  rejectAll(error: Error): void {
    for (const { waiter } of [...this.byOwner.values()].flat()) waiter.reject(error);
  }

  /** Rejects the newest call of the caller with the most waiting calls, which may be this call. */
  private makeRoom(group: WorkerGroup, owner: string): void {
    const limit = quoteLimit(this.settings.limits, 'waitingCalls');
    const reason = `too many calls are waiting for a worker (${limit})`;
    const most = [...this.byOwner.values()].reduce((a, b) => (b.length > a.length ? b : a));
    const newest = most.at(-1);
    if (!newest || most.length <= (this.byOwner.get(owner)?.length ?? 0) + 1) {
      throw busy(group, reason);
    }
    newest.waiter.reject(busy(newest.group, reason));
  }
}

function busy({ turnMs }: WorkerGroup, reason: string): NoWorkerError {
  const seconds = Math.max(1, Math.min(MAX_RETRY_SECONDS, Math.ceil(turnMs / 1000)));
  return new NoWorkerError(`The server is busy, retry in ${seconds} s: ${reason}.`);
}
