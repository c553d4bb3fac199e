import { availableParallelism } from 'node:os';
import type { Program } from '../program';
import type { Worker } from '../workers/worker';
import type { Staffing } from './pool-limits';
import { callsToGive, type Claim, nextTypicalCallMs, workersToStart } from './scaling';

const CORES = availableParallelism();

/**
 * Beyond the shared places, each depth of `box.call` has one in reserve, which no bound counts.
 * A call waits only for deeper ones, and the deepest can always run, so a full pool cannot deadlock.
 */
export type Place = 'shared' | 'reserve';

/** A loaded worker, with the pool's notes on it. */
export interface Member {
  readonly worker: Worker;
  readonly team: Team;
  readonly place: Place;
  readonly idleTimer: NodeJS.Timeout;
  busySince: number;
  /** The calls that it was given at once, and how many of them have yet to end. */
  given: number;
  unfinished: number;
}

export interface Waiter {
  readonly since: number;
  /** Either one also takes the call off the queue. */
  serve(member: Member): void;
  refuse(error: unknown): void;
}

/** The workers that run one program for one caller, and the calls that wait for them. */
export class Team implements Claim {
  readonly members = new Set<Member>();
  /** The most recently used is last. */
  readonly idle: Member[] = [];
  /** In order of arrival. */
  readonly waiters = new Set<Waiter>();
  starting = 0;
  private lastCallBegan = 0;
  private typicalCallMs = 0;
  private callsSinceHoldUp = 0;

  constructor(
    readonly program: Program,
    readonly callerId: string,
    readonly staffing: Staffing,
    /** How many calls its own run inside. Each depth has caller ids of its own. */
    readonly depth: number,
  ) {}

  get size(): number {
    return this.members.size + this.starting;
  }

  get oldestWaiter(): Waiter | undefined {
    const [oldest] = this.waiters;
    return oldest;
  }

  get waitingSince(): number {
    return this.oldestWaiter?.since ?? Infinity;
  }

  /** The waiting calls that a free worker should take on. */
  nextCalls(member: Member): Waiter[] {
    const count = this.staffing.batches
      ? callsToGive(this.typicalCallMs, this.callsSinceHoldUp)
      : this.staffing.callsAtOnce - member.unfinished;
    return [...this.waiters].slice(0, count);
  }

  /** Of the busy workers that can take a further call, the one that has the fewest. */
  leastBusy(): Member | undefined {
    let best: Member | undefined;
    for (const member of this.members) {
      const fewest = best?.unfinished ?? this.staffing.callsAtOnce;
      if (member.unfinished < fewest && member.worker.accepting) best = member;
    }
    return best;
  }

  beginCalls(member: Member, count: number): Member {
    member.given = member.unfinished += count;
    member.busySince = this.lastCallBegan = performance.now();
    return member;
  }

  /** Returns whether the worker is free again. */
  endCall(member: Member): boolean {
    this.callsSinceHoldUp++;
    if (--member.unfinished > 0) return false;
    const callMs = (performance.now() - member.busySince) / member.given;
    this.typicalCallMs = nextTypicalCallMs(this.typicalCallMs, callMs);
    return true;
  }

  /** A call that was sent behind another had to go elsewhere. */
  noteHoldUp(): void {
    this.callsSinceHoldUp = 0;
  }

  workersToStart(): number {
    const wanted = workersToStart({
      waiting: this.waiters.size,
      busy: this.members.size - this.idle.length,
      starting: this.starting,
      msSinceLastCallBegan: performance.now() - this.lastCallBegan,
      typicalCallMs: this.typicalCallMs,
      // A fork for each call keeps a whole core busy.
      worthwhile: this.program.policy.isolation === 'fresh' ? CORES : 1,
    });
    return Math.min(wanted, this.staffing.perCaller - this.size);
  }
}
