import type { Roster } from './roster';
import type { Member, Place, Team } from './worker-group';

/** Counts the pool's workers, those that are starting too, against its bounds. */
export class Places {
  private shared = 0;
  private readonly reserveHolders = new Map<number, Team>();

  constructor(
    private readonly bound: number,
    private readonly roster: Roster,
  ) {}

  freeFor(team: Team): Place | undefined {
    if (this.shared < this.bound && !this.isFull(team)) return 'shared';
    return team.depth > 0 && !this.reserveHolders.has(team.depth) ? 'reserve' : undefined;
  }

  /** Whether the claimant could start a worker in this one's place. */
  suits({ place, team }: Member, claimant: Team): boolean {
    if (place === 'reserve') return team.depth === claimant.depth;
    return team.program === claimant.program || !this.isFull(claimant);
  }

  take(place: Place, team: Team): void {
    if (place === 'shared') this.shared++;
    else this.reserveHolders.set(team.depth, team);
  }

  free(place: Place, team: Team): void {
    if (place === 'shared') this.shared--;
    else this.reserveHolders.delete(team.depth);
  }

  private isFull({ program, staffing }: Team): boolean {
    const inReserve = [...this.reserveHolders.values()].filter((team) => team.program === program);
    return this.roster.workersOf(program) - inReserve.length >= staffing.perUpload;
  }
}
