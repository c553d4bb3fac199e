import { Injectable, Logger, type OnModuleDestroy } from '@nestjs/common';
import { AccessService } from '../../access/access.service';
import { actorId } from '../../common/caller-ids';
import { SerialTask } from '../../common/serial-task';
import { shortenError } from '../../common/shorten-error';
import { errorTextOf, isToolError, toolError } from '../../common/tool-error';
import { within } from '../../common/within';
import {
  isOpen,
  isUnstarted,
  type StoredCall,
  StoredCallsRepository,
  type StoredResult,
} from '../../storage/calls/stored-calls.repository';
import { Store } from '../../storage/store';
import { UnstorableError } from '../../storage/store.errors';
import type { Transaction } from '../../storage/transaction';
import type { Call } from '../call';
import { askableCapabilities } from '../input-requests';
import { CallRecords, type Change } from './call-records.service';

const FLUSH_MS = 1000;
const HEARTBEAT_MS = 2000;
/** For how long an answer waits for its outcome to be stored. After that the write is retried on its own. */
const FLUSH_WAIT_MS = 2000;
const MAX_MESSAGE = 500;

interface HeldCall {
  readonly call: Call;
  readonly watch: AbortController;
  /** The progress that was last stored. */
  saved?: string;
  /** Present once it has ended. */
  outcome?: StoredResult;
}

/**
 * The stored calls that run on this server. Saves their progress and outcomes, and watches for
 * cancellations.
 */
@Injectable()
export class HeldCalls implements OnModuleDestroy {
  private readonly logger = new Logger('Calls');
  private readonly held = new Map<string, HeldCall>();
  private readonly flushes = new SerialTask(() => this.flush());
  private beatAt = -Infinity;
  private timer?: NodeJS.Timeout;
  private failing = false;

  constructor(
    private readonly store: Store,
    private readonly calls: StoredCallsRepository,
    private readonly records: CallRecords,
    private readonly access: AccessService,
  ) {}

  has(id: string): boolean {
    return this.held.has(id);
  }

  /** Stores a call that is under way here. A call that was taken over from another server is stored already. */
  async keep(
    call: Call,
    fields: Pick<StoredCall, 'status' | 'approval'>,
    more?: (tx: Transaction) => void,
  ): Promise<StoredCall> {
    const { id, caller, root } = call;
    const now = new Date().toISOString();
    const stored = {
      id,
      revision: 0,
      tool: call.name,
      owner: {
        id: actorId(root.caller),
        name: root.caller.name,
        roles: root.caller.roles && [...root.caller.roles],
      },
      caller,
      inside: root === call ? undefined : { id: root.id, tool: root.name },
      task: taskOf(call),
      trace: call.span?.traceContext,
      server: this.records.server,
      created_at: now,
      updated_at: now,
      ...stateOf(call),
      ...fields,
    };
    const held = this.hold(call);
    try {
      await this.records.create(stored, more);
    } catch (error) {
      this.held.delete(id);
      throw error;
    }
    this.watch(held);
    return (call.stored = stored);
  }

  /** For a call that was taken over from another server. */
  resume(call: Call): void {
    this.watch(this.hold(call));
  }

  /** Resolves once the outcome is stored, or the wait for that is over. */
  async finish({ id }: Call, outcome: StoredResult): Promise<void> {
    const held = this.held.get(id);
    if (!held) return;
    held.outcome = outcome;
    held.watch.abort();
    await within(FLUSH_WAIT_MS, this.flushes.run());
  }

  /** Calls that have not started stay in the store, for the next server. */
  onModuleDestroy(): void {
    for (const { call } of this.held.values()) {
      if (call.stored && isUnstarted(call.stored) && !call.parent) call.abort('released');
    }
  }

  private hold(call: Call): HeldCall {
    const held = { call, watch: new AbortController(), saved: JSON.stringify(stateOf(call)) };
    this.held.set(call.id, held);
    this.timer ??= setInterval(() => {
      this.endExpired();
      void this.flushes.run();
    }, FLUSH_MS).unref();
    return held;
  }

  /** Ends stored calls whose key has expired. Other calls end together with their request. */
  private endExpired(): void {
    for (const { call } of this.held.values()) {
      if (call.hasStarted && !this.access.current(call.caller)) call.abort('revoked');
    }
  }

  private watch({ call, watch }: HeldCall): void {
    void this.records.until(call.id, watch.signal, (stored) => {
      if (stored.revision >= (call.stored?.revision ?? 0)) call.stored = stored;
      if (stored.cancel_requested) call.abort('cancelled', stored.cancelled_by);
      // This server missed its heartbeats, and another has taken the call over.
      else if (stored.server !== this.records.server) call.abort('released');
      // Another server marked it as interrupted. Stop it, since it can no longer be cancelled and
      // the client may retry it.
      else if (stored.status === 'interrupted') call.abort('stopping');
      return false;
    });
  }

  private async flush(): Promise<void> {
    const due = [...this.held.values()]
      .map((held) => ({ held, outcome: held.outcome, state: JSON.stringify(stateOf(held.call)) }))
      .filter(({ held, outcome, state }) => outcome ?? state !== held.saved);
    const needsBeat = this.held.size > 0 && performance.now() - this.beatAt >= HEARTBEAT_MS;
    if (due.length === 0 && !needsBeat) return;
    try {
      await this.store.transaction(async (tx) => {
        for (const { held, outcome } of due) {
          const { call } = held;
          await this.records.updateIn(
            tx,
            call.id,
            outcome
              ? this.ending(call, outcome)
              : (stored) => (isOpen(stored) ? stateOf(call) : undefined),
          );
        }
        this.records.beat(tx);
      });
    } catch (error) {
      // One text that the database cannot hold must not keep every call from being saved.
      if (error instanceof UnstorableError)
        for (const { held } of due) dropTexts(held, error.message);
      if (!this.failing)
        this.logger.warn(
          `Could not store the state of calls, and will retry: ${(error as Error).message}`,
        );
      this.failing = true;
      return;
    }
    this.failing = false;
    this.beatAt = performance.now();
    for (const { held, outcome, state } of due) {
      held.saved = state;
      if (outcome) this.held.delete(held.call.id);
      this.records.announce(held.call.id);
    }
  }

  private ending({ abortReason, cancelledBy, detached }: Call, outcome: StoredResult): Change {
    return (stored, tx) => {
      // A call marked as interrupted may have finished after all. A task's final status cannot change.
      const isOurs =
        stored.server === this.records.server &&
        (isOpen(stored) || (stored.status === 'interrupted' && !stored.task));
      if (!isOurs) return undefined;
      if (abortReason === 'cancelled') return { status: 'cancelled', cancelled_by: cancelledBy };
      if (isUnstarted(stored)) {
        if (abortReason === 'released') return { server: undefined };
        return {
          status: 'void',
          problem: abortReason
            ? VOID_BECAUSE[abortReason]
            : (failureIn(outcome) ?? 'The call failed before it could start.'),
        };
      }
      if (abortReason) return { status: abortReason === 'revoked' ? 'cancelled' : 'interrupted' };
      if (!detached) return { status: 'completed' };
      this.calls.results.save(stored.id, outcome, tx);
      return {
        status: 'completed',
        failure: failureIn(outcome),
        result_bytes: Buffer.byteLength(JSON.stringify(outcome)),
      };
    };
  }
}

const VOID_BECAUSE = {
  revoked: 'The key that made it was revoked.',
  stopping: 'The server stopped while its runbook ran.',
};

function taskOf({ client: { tasks, ask, clientCapabilities } }: Call): StoredCall['task'] {
  if (!tasks || tasks.use === 'none') return undefined;
  return { capabilities: ask && askableCapabilities(clientCapabilities) };
}

function failureIn({ result = {}, error }: StoredResult): string | undefined {
  const text = isToolError(result) ? errorTextOf(result) : error?.message;
  return text && shortenError(text, MAX_MESSAGE);
}

/** PostgreSQL refuses half of a surrogate pair. */
function shortened(text: string | undefined): string | undefined {
  return text?.slice(0, MAX_MESSAGE).replace(/[\uD800-\uDBFF]$/, '');
}

export function stateOf({
  progress,
  approvalsAwaited,
}: Call): Pick<StoredCall, 'progress' | 'waiting'> {
  return {
    progress: progress && {
      ...progress,
      message: shortened(progress.message),
    },
    waiting: approvalsAwaited > 0 || undefined,
  };
}

function dropTexts(held: HeldCall, reason: string): void {
  const isPlain = (value: unknown): boolean => /^[ -~]*$/.test(JSON.stringify(value) ?? '');
  if (!isPlain(held.call.progress)) held.call.progress = undefined;
  if (!isPlain(held.outcome))
    held.outcome = {
      result: toolError(`The call has run, but its result could not be stored. ${reason}`),
    };
}
