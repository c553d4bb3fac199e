import { rootCallerId } from '../../../common/caller-ids';
import { type Limits, quoteLimit } from '../../../config/limit';
import type { Isolation, SandboxCall } from '../../../sandbox/program';
import { ALL_CAPABILITIES, capabilitiesOf } from './capabilities';
import { RemoteError, SessionExpiredError, untilAborted } from './remote-error';
import type { RemoteServer } from './remote-server';
import type { RemoteRequest, Session } from './session';

interface Entry {
  readonly key: unknown;
  /** The ids of the keys whose revocation closes it. */
  readonly owners: readonly string[];
  readonly opening: Promise<Session>;
  session?: Session;
  calls: number;
  idleTimer?: NodeJS.Timeout;
}

/** The sessions with one remote server, and who may use each. */
export class SessionPool {
  /** The least recently used comes first. */
  private readonly entries = new Map<unknown, Entry>();

  constructor(
    private readonly server: RemoteServer,
    private readonly isolation: Isolation,
    private readonly limits: Limits,
    private readonly onListChanged: () => void,
  ) {}

  async request(request: RemoteRequest, context: SandboxCall): Promise<Record<string, unknown>> {
    try {
      return await this.attempt(request, context);
    } catch (error) {
      if (!(error instanceof SessionExpiredError)) throw error;
      return this.attempt(request, context);
    }
  }

  /** Each one closes once its calls have ended. */
  close(owner?: string): void {
    for (const entry of [...this.entries.values()]) {
      if (owner === undefined || entry.owners.includes(owner)) this.remove(entry);
    }
  }

  private async attempt(
    request: RemoteRequest,
    context: SandboxCall,
  ): Promise<Record<string, unknown>> {
    request.signal.throwIfAborted();
    const entry = this.entryFor(context);
    entry.calls++;
    clearTimeout(entry.idleTimer);
    try {
      const session = await untilAborted(request.signal, entry.opening);
      return await session.request({ ...request, context });
    } finally {
      entry.calls--;
      this.release(entry);
    }
  }

  /** A session declares capabilities once, so a caller's clients share a session only if theirs are equal. */
  private entryFor(context: SandboxCall): Entry {
    const { caller } = context;
    const isShared = this.isolation === 'shared';
    const capabilities = isShared ? ALL_CAPABILITIES : capabilitiesOf(context);
    const keys = { shared: '', warm: caller.id + JSON.stringify(capabilities), fresh: Symbol() };
    const key = keys[this.isolation];
    const found = this.entries.get(key);
    if (found && !found.session?.lost) return found;
    if (found) this.remove(found);
    this.makeRoom();
    const entry: Entry = {
      key,
      owners: isShared ? [] : [caller.id, rootCallerId(caller)],
      opening: this.server.open({ capabilities, onListChanged: this.onListChanged }),
      calls: 0,
    };
    entry.opening.then(
      (session) => (entry.session = session),
      () => this.remove(entry),
    );
    this.entries.set(key, entry);
    return entry;
  }

  private makeRoom(): void {
    if (this.entries.size < this.limits.remoteSessions) return;
    const idle = [...this.entries.values()].find(({ calls }) => calls === 0);
    if (idle) return this.remove(idle);
    const limit = quoteLimit(this.limits, 'remoteSessions');
    throw new RemoteError(`is busy: all sessions with it are in use (${limit}). Retry shortly.`);
  }

  private release(entry: Entry): void {
    const isKept = this.entries.get(entry.key) === entry && !entry.session?.lost;
    if (!isKept || this.isolation === 'fresh') return this.remove(entry);
    if (entry.calls > 0) return;
    this.entries.delete(entry.key);
    this.entries.set(entry.key, entry);
    const idleMs = this.limits.remoteIdleSeconds * 1000;
    entry.idleTimer = setTimeout(() => this.remove(entry), idleMs).unref();
  }

  private remove(entry: Entry): void {
    if (this.entries.get(entry.key) === entry) this.entries.delete(entry.key);
    clearTimeout(entry.idleTimer);
    if (entry.calls > 0) return;
    if (entry.session) return this.server.end(entry.session);
    entry.opening.then(
      (session) => this.server.end(session),
      () => undefined,
    );
  }
}
