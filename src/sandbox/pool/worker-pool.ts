import type { Limits } from '../../config/limit';
import type { Program } from '../program';
import type { Worker } from '../workers/worker';
import { WaitingRoom } from './call-queue';
import { Places } from './capacity';
import { Launcher, type WorkerBackend } from './launcher';
import { staffingOf } from './pool-limits';
import { NoWorkerError, STOPPING } from './pool.errors';
import { Roster } from './roster';
import { shouldYield } from './scaling';
import type { Member, Place, Team } from './worker-group';

const REVIEW_INTERVAL_MS = 10;

/** Lends workers to calls, and decides when workers start and end. */
export class WorkerPool {
  private readonly roster: Roster;
  private readonly places: Places;
  private readonly waiting: WaitingRoom;
  private readonly launcher: Launcher;
  private readonly retired = new WeakSet<Program>();
  /** The one idle longest is first. */
  private readonly idle = new Set<Member>();
  /** Teams that found no room to grow at the last review, the one waiting longest first. */
  private claimants: Team[] = [];
  private reviewPlanned = false;

  constructor(backend: WorkerBackend, limits: Limits) {
    this.roster = new Roster((program) => staffingOf(program, backend.traits, limits));
    this.places = new Places(limits.workers, this.roster);
    this.waiting = new WaitingRoom(this.roster, limits);
    this.launcher = new Launcher(backend, limits);
  }

  /** Throws or rejects with `NoWorkerError`, or with whatever kept a worker from starting. */
  acquire(
    program: Program,
    callerId: string,
    signal?: AbortSignal,
    depth = 0,
  ): Member | Promise<Member> {
    if (this.launcher.closed) throw new NoWorkerError(STOPPING);
    const team = this.roster.teamFor(program, callerId, depth);
    for (let member = team.idle.pop(); member; member = team.idle.pop()) {
      this.idle.delete(member);
      if (member.worker.usable) return team.beginCalls(member, 1);
      this.dismiss(member);
    }
    const shared = team.staffing.callsAtOnce > 1 && team.waiters.size === 0 && this.share(team);
    if (shared) return team.beginCalls(shared, 1);
    // Dismissing its last member has taken the team off the roster.
    return this.enqueue(this.roster.teamFor(program, callerId, depth), signal);
  }

  release(member: Member): void {
    const { team, worker } = member;
    if (!team.endCall(member)) {
      if (team.staffing.callsAtOnce > 1 && worker.accepting && !this.claimantOn(member)) {
        this.serveWaiters(member);
      }
      return;
    }
    if (!worker.usable) return this.dismiss(member);

    const claimant = this.claimantOn(member);
    if (!claimant && !team.staffing.singleUse) return this.offer(member);
    const heir = claimant ?? (this.wantsSuccessor(team) ? team : undefined);
    this.dismiss(member, heir);
  }

  /** In place of `release`: ends the worker, and resolves once its processes are gone. */
  async discard(member: Member): Promise<void> {
    this.dismiss(member);
    await member.worker.ended;
  }

  /** Running and waiting calls finish, and then the program's workers end. */
  retire(program: Program): void {
    this.retired.add(program);
    const idle = this.roster.teamsOf(program).flatMap((team) => team.idle);
    for (const member of idle) this.dismiss(member);
  }

  close(): Promise<void> {
    this.waiting.refuseAll(new NoWorkerError(STOPPING));
    return this.launcher.close();
  }

  private enqueue(team: Team, signal?: AbortSignal): Promise<Member> {
    const served = this.waiting.wait(team, signal);
    if (team.size === 0 && this.claimants.length === 0) this.grow(team);
    this.planReview();
    return served;
  }

  /** Gives a free worker to the calls that have waited longest, or lets it idle. */
  private offer(member: Member): void {
    const { team } = member;
    if (team.waiters.size > 0) return this.serveWaiters(member);
    if (this.retired.has(team.program)) return this.dismiss(member);
    team.idle.push(member);
    this.idle.add(member);
    member.idleTimer.refresh();
  }

  private serveWaiters(member: Member): void {
    const waiters = member.team.nextCalls(member);
    member.team.beginCalls(member, waiters.length);
    for (const waiter of waiters) waiter.serve(member);
  }

  /** A busy worker for one more call. A team that owes its place lets its workers run dry. */
  private share(team: Team): Member | undefined {
    const member = team.leastBusy();
    if (!member || this.claimantOn(member)) return undefined;
    const mayGrow = team.starting === 0 && team.size < team.staffing.perCaller;
    if (mayGrow && this.places.freeFor(team) === 'shared') void this.start(team, 'shared');
    return member;
  }

  private wantsSuccessor(team: Team): boolean {
    if (team.waiters.size > team.starting) return true;
    return team.idle.length + team.starting === 0 && !this.retired.has(team.program);
  }

  private planReview(): void {
    if (this.reviewPlanned) return;
    this.reviewPlanned = true;
    // Answers that have arrived are read first, or a pause of the server would look like a slow tool.
    setTimeout(() => setImmediate(() => this.review()), REVIEW_INTERVAL_MS);
  }

  private review(): void {
    this.reviewPlanned = false;
    const teams = [...this.waiting.teams].sort((a, b) => a.waitingSince - b.waitingSince);
    // A first worker for one team matters more than a further one for another.
    for (const team of teams) if (team.size === 0) this.grow(team);
    this.claimants = teams.filter((team) => !this.grow(team));
    if (teams.length > 0) this.planReview();
  }

  /** Starts the workers that the team needs. Returns false where there is no room for them all. */
  private grow(team: Team): boolean {
    for (let wanted = team.workersToStart(); wanted > 0; wanted--) {
      const place = this.places.freeFor(team);
      if (place) {
        void this.start(team, place);
        continue;
      }
      const evicted = [...this.idle].find((member) => this.places.suits(member, team));
      if (!evicted) return false;
      this.dismiss(evicted, team);
    }
    return true;
  }

  /** The team to which the worker's own owes its place. */
  private claimantOn(member: Member): Team | undefined {
    return this.claimants.find(
      (claimant) =>
        shouldYield(member.team, claimant) &&
        claimant.workersToStart() > 0 &&
        this.places.suits(member, claimant),
    );
  }

  private async start(team: Team, place: Place, predecessor?: Worker): Promise<void> {
    this.places.take(place, team);
    team.starting++;
    try {
      await predecessor?.ended;
      const worker = await this.launcher.launch(team);
      team.starting--;
      this.offer(this.enrol(team, place, worker));
    } catch (error) {
      this.places.free(place, team);
      team.starting--;
      // One call pays for each failed start, so that a failure is not retried without end.
      const refused = team.size === 0 ? [...team.waiters] : [team.oldestWaiter];
      for (const waiter of refused) waiter?.refuse(error);
      this.roster.dropIfEmpty(team);
    }
  }

  private enrol(team: Team, place: Place, worker: Worker): Member {
    const idleTimer = setTimeout(() => {
      if (this.idle.has(member)) this.dismiss(member);
    }, team.staffing.idleSeconds * 1000).unref();
    const member: Member = {
      worker,
      team,
      place,
      idleTimer,
      busySince: 0,
      given: 0,
      unfinished: 0,
    };
    team.members.add(member);
    void worker.ended.then(() => this.dismiss(member));
    return member;
  }

  /** The heir starts a worker in its place, once its processes are gone. */
  private dismiss(member: Member, heir?: Team): void {
    const { team, place } = member;
    if (!team.members.delete(member)) return;
    if (this.idle.delete(member)) team.idle.splice(team.idle.indexOf(member), 1);
    this.places.free(place, team);
    clearTimeout(member.idleTimer);
    member.worker.stop('The worker was let go.');
    if (heir) void this.start(heir, place, member.worker);
    this.roster.dropIfEmpty(team);
  }
}
