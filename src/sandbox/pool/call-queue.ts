import { CANCELLED } from '../../common/tool-error';
import { type Limits, quoteLimit } from '../../config/limit';
import { NoWorkerError } from './pool.errors';
import type { Roster } from './roster';
import type { Member, Team, Waiter } from './worker-group';

/** The calls that wait for a worker, in all teams, and the bound on their number. */
export class WaitingRoom {
  readonly teams = new Set<Team>();
  private calls = 0;

  constructor(
    private readonly roster: Roster,
    private readonly limits: Limits,
  ) {}

  /** Throws `NoWorkerError` for a call that may not wait. */
  wait(team: Team, signal?: AbortSignal): Promise<Member> {
    if (signal?.aborted || this.calls >= this.limits.waitingCalls) {
      this.roster.dropIfEmpty(team);
      throw new NoWorkerError(signal?.aborted ? CANCELLED : this.busyMessage());
    }
    return new Promise((resolve, reject) => {
      const cancel = (): void => waiter.refuse(new NoWorkerError(CANCELLED));
      const leaveAnd =
        <T>(settle: (value: T) => void) =>
        (value: T): void => {
          signal?.removeEventListener('abort', cancel);
          this.leave(team, waiter);
          settle(value);
        };
      const since = performance.now();
      const waiter: Waiter = { since, serve: leaveAnd(resolve), refuse: leaveAnd(reject) };
      signal?.addEventListener('abort', cancel);
      team.waiters.add(waiter);
      this.teams.add(team);
      this.calls++;
    });
  }

  refuseAll(error: Error): void {
    for (const team of this.teams) for (const waiter of team.waiters) waiter.refuse(error);
  }

  private leave(team: Team, waiter: Waiter): void {
    team.waiters.delete(waiter);
    this.calls--;
    if (team.waiters.size > 0) return;
    this.teams.delete(team);
    this.roster.dropIfEmpty(team);
  }

  private busyMessage(): string {
    const limit = quoteLimit(this.limits, 'waitingCalls');
    return `The server is busy, retry shortly: too many calls are waiting for a worker (${limit}).`;
  }
}
