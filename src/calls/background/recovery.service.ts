import {
  Injectable,
  Logger,
  type OnApplicationBootstrap,
  type OnModuleDestroy,
} from '@nestjs/common';
import { AccessService } from '../../access/access.service';
import type { Caller } from '../../access/caller';
import { ADMIN_ID } from '../../common/caller-ids';
import { MINUTE_MS } from '../../common/durations';
import { Settings } from '../../config/settings';
import {
  isOpen,
  isUnstarted,
  type StoredCall,
  StoredCallsRepository,
} from '../../storage/calls/stored-calls.repository';
import { Store } from '../../storage/store';
import { CallService } from '../call.service';
import { CallQuestions } from './call-questions.service';
import { CallRecords } from './call-records.service';
import { HeldCalls } from './held-calls.service';
import { callsToDrop } from './kept-calls';

const LOOK_MS = 2000;
/** A server whose heartbeat has not changed for this long has died. Only the observer's clock counts. */
const SILENCE_MS = 10_000;

/** Recovers the calls of stopped or dead servers, and deletes old results. Runs on every server. */
@Injectable()
export class RecoveryService implements OnApplicationBootstrap, OnModuleDestroy {
  private readonly logger = new Logger('Calls');
  private heard = new Map<string, { beat: number; at: number }>();
  private sweptAt = performance.now();
  private timer?: NodeJS.Timeout;
  private stopped = false;

  constructor(
    private readonly store: Store,
    private readonly calls: StoredCallsRepository,
    private readonly records: CallRecords,
    private readonly held: HeldCalls,
    private readonly questions: CallQuestions,
    private readonly service: CallService,
    private readonly access: AccessService,
    private readonly settings: Settings,
  ) {}

  onApplicationBootstrap(): void {
    this.schedule();
  }

  onModuleDestroy(): void {
    this.stopped = true;
    clearTimeout(this.timer);
  }

  private schedule(): void {
    if (!this.stopped) this.timer = setTimeout(() => void this.look(), LOOK_MS).unref();
  }

  private async look(): Promise<void> {
    try {
      const others = [...(await this.calls.open.all()).values()].filter(
        ({ id }) => !this.held.has(id),
      );
      if (others.length > 0) await this.listen();
      for (const call of others)
        if (!this.stopped && this.isSilent(call.server)) await this.recover(call);
      if (performance.now() - this.sweptAt > MINUTE_MS) await this.sweep();
    } catch (error) {
      // No heartbeat can be seen while the store is unavailable, so the timeouts start again.
      this.heard.clear();
      this.logger.debug(`Could not recover or expire stored calls: ${(error as Error).message}`);
    }
    this.schedule();
  }

  private async listen(): Promise<void> {
    const beats = [...(await this.calls.heartbeats.all())].map(([server, beat]) => {
      const before = this.heard.get(server);
      return [server, before?.beat === beat ? before : { beat, at: performance.now() }] as const;
    });
    this.heard = new Map(beats);
  }

  private isSilent(server = ''): boolean {
    return performance.now() - (this.heard.get(server)?.at ?? -Infinity) > SILENCE_MS;
  }

  /** A call that has started is never started again. One that has not is taken over. */
  private async recover({ id, server, owner }: StoredCall): Promise<void> {
    // A process that serves one client on stdio may have other hosts and settings, and ends with that client.
    const mayTakeOver = this.settings.listen !== undefined || owner.id === ADMIN_ID;
    await this.store.catchUp();
    let resume: (() => void) | undefined;
    await this.records.update(id, async (call, tx) => {
      resume = undefined;
      const beat = server && (await this.calls.heartbeats.find(server, tx));
      if (
        call.server !== server ||
        this.held.has(id) ||
        (beat && beat !== this.heard.get(server)?.beat)
      )
        return undefined;
      // The file store was interrupted before it deleted the open record.
      if (!isOpen(call)) return {};
      if (!isUnstarted(call)) return { status: 'interrupted' };
      if (call.inside)
        return { status: 'void', problem: 'The server stopped while its runbook ran.' };
      if (!mayTakeOver || this.stopped) return undefined;
      const caller = this.access.current(call.caller as Caller);
      if (!caller)
        return { status: 'void', problem: 'The key that made it was revoked, or has expired.' };
      const args = await this.calls.arguments.find(id, tx);
      if (!args) return { status: 'void', problem: 'Its arguments have been lost.' };
      const request = {
        method: 'tools/call',
        params: { name: call.tool, arguments: args.exact },
      } as const;
      const taken = { ...call, server: this.records.server };
      resume = () =>
        void this.service
          .start(caller, request, { ...this.questions.clientOf(taken), resumes: taken })
          .result.catch(() => undefined);
      this.records.beat(tx);
      return { server: taken.server };
    });
    resume?.();
  }

  private async sweep(): Promise<void> {
    this.sweptAt = performance.now();
    await this.listen();
    const ids = callsToDrop(
      [...(await this.calls.finished.all()).values()],
      this.settings.approvals,
      Date.now(),
    );
    // A server that is alive writes its heartbeat again before it holds a call.
    const idle = [...this.heard].filter(([server]) => this.isSilent(server));
    if (ids.length + idle.length === 0) return;
    await this.store.transaction(async (tx) => {
      for (const id of ids) this.calls.delete(id, tx);
      for (const [server, { beat }] of idle) {
        if ((await this.calls.heartbeats.find(server, tx)) === beat)
          this.calls.heartbeats.delete(server, tx);
      }
    });
  }
}
