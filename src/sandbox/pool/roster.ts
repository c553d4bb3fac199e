import type { Program } from '../program';
import type { Staffing } from './pool-limits';
import { Team } from './worker-group';

/** Every team that has a worker or a waiting call. */
export class Roster {
  private readonly teams = new Map<Program, Map<string, Team>>();

  constructor(private readonly staffingOf: (program: Program) => Staffing) {}

  teamFor(program: Program, callerId: string, depth: number): Team {
    let byCaller = this.teams.get(program);
    if (!byCaller) this.teams.set(program, (byCaller = new Map<string, Team>()));
    let team = byCaller.get(callerId);
    if (!team)
      byCaller.set(callerId, (team = new Team(program, callerId, this.staffingOf(program), depth)));
    return team;
  }

  teamsOf(program: Program): Team[] {
    return [...(this.teams.get(program)?.values() ?? [])];
  }

  workersOf(program: Program): number {
    return this.teamsOf(program).reduce((sum, team) => sum + team.size, 0);
  }

  dropIfEmpty(team: Team): void {
    if (team.size > 0 || team.waiters.size > 0) return;
    const byCaller = this.teams.get(team.program);
    if (byCaller?.get(team.callerId) !== team) return;
    byCaller.delete(team.callerId);
    if (byCaller.size === 0) this.teams.delete(team.program);
  }
}
