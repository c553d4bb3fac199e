import type { Program } from '../program';
import { nextTypicalCallMs, workersToStart, type Claim } from './scaling';
import type { Worker } from './worker';

/** A loaded worker, with the pool's notes on it. */
export interface Member {
  readonly worker: Worker;
  readonly team: Team;
  readonly idleTimer: NodeJS.Timeout;
  busySince: number;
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

  constructor(
    readonly program: Program,
    readonly callerId: string,
  ) {}

  get size(): number {
    return this.members.size + this.starting;
  }

  get oldestWaiter(): Waiter | undefined {
    return this.waiters.values().next().value;
  }

  get waitingSince(): number {
    return this.oldestWaiter?.since ?? Infinity;
  }

  beginCall(member: Member): Member {
    member.busySince = this.lastCallBegan = performance.now();
    return member;
  }

  endCall(member: Member): void {
    const callMs = performance.now() - member.busySince;
    this.typicalCallMs = nextTypicalCallMs(this.typicalCallMs, callMs);
  }

  workersToStart(): number {
    return workersToStart({
      waiting: this.waiters.size,
      busy: this.members.size - this.idle.length,
      starting: this.starting,
      msSinceLastCallBegan: performance.now() - this.lastCallBegan,
      typicalCallMs: this.typicalCallMs,
    });
  }
}
