import { randomBytes } from 'node:crypto';
import { EventEmitter, once } from 'node:events';
import { Injectable, Logger } from '@nestjs/common';
import { SerialTask } from '../../common/serial-task';
import {
  isOpen,
  isUnstarted,
  type StoredCall,
  StoredCallsRepository,
} from '../../storage/calls/stored-calls.repository';
import { Store } from '../../storage/store';
import type { Transaction } from '../../storage/transaction';
import { auditApproval } from './approval-audit';

/** How soon a change that another server makes is seen here. */
const POLL_MS = 250;

/** Returns the fields to change, or nothing to leave the call as it is. It may be run again. */
export type Change = (
  call: StoredCall,
  tx: Transaction,
) => Partial<StoredCall> | undefined | Promise<Partial<StoredCall> | undefined>;

/**
 * Updates stored calls, and waits for changes to them. Each update reads and writes the record
 * under the store's lock, so only one server can start, decide or take over a call.
 */
@Injectable()
export class CallRecords {
  /** This process, as a call's `server`. */
  readonly server = randomBytes(8).toString('hex');
  private readonly logger = new Logger('Calls');
  private readonly changes = new EventEmitter().setMaxListeners(0);
  /** For each watched call, its revision at the last poll. */
  private readonly polled = new Map<string, number | undefined>();
  private readonly polls = new SerialTask(() => this.poll());
  private timer?: NodeJS.Timeout;

  constructor(
    private readonly store: Store,
    private readonly calls: StoredCallsRepository,
  ) {}

  /** `more` writes related records first, in the same transaction. */
  async create(call: StoredCall, more?: (tx: Transaction) => void): Promise<void> {
    await this.store.transaction((tx) => {
      more?.(tx);
      this.beat(tx);
      this.calls.save(call, tx);
      auditApproval(call, tx);
    });
  }

  /** Resolves to the call as it is afterwards. */
  async update(id: string, change: Change): Promise<StoredCall | undefined> {
    const call = await this.store.transaction((tx) => this.updateIn(tx, id, change));
    this.announce(id);
    return call;
  }

  /** Call `announce` once the transaction has committed. */
  async updateIn(tx: Transaction, id: string, change: Change): Promise<StoredCall | undefined> {
    const before = await this.calls.find(id, tx);
    const fields = before && (await change(before, tx));
    if (!fields) return before;
    const call = {
      ...before,
      ...fields,
      revision: before.revision + 1,
      updated_at: new Date().toISOString(),
    };
    this.calls.save(call, tx);
    if (isUnstarted(before) && !isUnstarted(call)) this.calls.arguments.delete(id, tx);
    if (call.questions !== undefined && !isOpen(call)) this.calls.questions.delete(id, tx);
    if (call.status !== before.status) auditApproval(call, tx);
    return call;
  }

  announce(id: string): void {
    this.changes.emit(`call:${id}`);
  }

  /** Tells other servers that this one is alive. */
  beat(tx: Transaction): void {
    this.calls.heartbeats.save(this.server, Math.random(), tx);
  }

  /**
   * Passes each version of the call to `isDone`, and resolves to the first that it accepts.
   * Resolves to undefined if the call does not exist or the signal aborts. Keeps waiting through a
   * store outage.
   */
  async until(
    id: string,
    signal: AbortSignal,
    isDone: (call: StoredCall) => boolean,
  ): Promise<StoredCall | undefined> {
    const over = new AbortController();
    const ended = AbortSignal.any([signal, over.signal]);
    this.timer ??= setInterval(() => void this.polls.run(), POLL_MS).unref();
    try {
      while (!signal.aborted) {
        const changed = once(this.changes, `call:${id}`, { signal: ended }).catch(() => undefined);
        const call = await this.calls.find(id).catch(() => null);
        // The read failed. Forgetting the revision makes the next successful poll count as a change.
        if (call === null) this.polled.delete(id);
        else if (!call || isDone(call)) return call;
        await changed;
      }
      return undefined;
    } finally {
      over.abort();
    }
  }

  private async poll(): Promise<void> {
    const ids = this.changes
      .eventNames()
      .flatMap((name) => /^call:(.*)/s.exec(String(name))?.[1] ?? []);
    for (const id of this.polled.keys()) if (!ids.includes(id)) this.polled.delete(id);
    if (ids.length === 0) return;
    try {
      const open = await this.calls.open.all();
      for (const id of ids) {
        const revision = open.get(id)?.revision;
        if (this.polled.has(id) && this.polled.get(id) === revision) continue;
        this.polled.set(id, revision);
        this.announce(id);
      }
    } catch (error) {
      this.logger.debug(`Could not look for changes to calls: ${(error as Error).message}`);
    }
  }
}
