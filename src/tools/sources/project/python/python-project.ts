import { Injectable } from '@nestjs/common';
import { z } from 'zod';
import { attempt } from '../../../../common/attempt';
import { sha256 } from '../../../../common/sha256';
import { isSpecifier } from '../../../../sandbox/environments/python-version';
import type { Entrypoint, Instance, Program, ProgramOptions } from '../../../../sandbox/program';
import { LoadError } from '../../../../sandbox/sandbox.errors';
import { SandboxService } from '../../../../sandbox/sandbox.service';
import { firstThatLoads, pythonWarnings } from '../../file/file-source';
import { importsFastMcp, requirementChoices } from '../../file/mcp-libraries';
import type { Description, Lock } from '../../source-kind';
import type { Project, ProjectLanguage, ProjectOptions } from '../project-language';
import { hasPythonServer, planProject, type ProjectPlan, startPlan } from './project-plan';
import { ProjectTree } from './project-tree';

/** What `describe` found. With it, a launch needs no look at the archive. */
const pythonLock = z.object({
  start: startPlan,
  library: z.enum(['mcp', 'fastmcp']).optional(),
  /** The hash of the requirements that the pins were resolved from. */
  requirements: z.string(),
  warnings: z.array(z.string()),
});
type PythonLock = z.output<typeof pythonLock>;

@Injectable()
export class PythonProject implements ProjectLanguage {
  constructor(private readonly sandbox: SandboxService) {}

  async claims({ entry, directory }: Project): Promise<boolean> {
    if (entry !== undefined && /\.[cm]?[jt]sx?$/.test(entry)) return false;
    if (entry !== undefined && /\.py(:|$)/.test(entry)) return true;
    const tree = await ProjectTree.of(await directory());
    if (tree.has('package.json')) return hasPythonServer(tree, entry);
    return [...tree.files].some((path) => path.endsWith('.py') || path === 'pyproject.toml');
  }

  async describe(project: Project, options: ProjectOptions): Promise<Description> {
    const tree = await ProjectTree.of(await project.directory());
    const plan = await planProject(tree, { name: options.name, entry: project.entry });
    const found = await firstThatLoads(this.locks(plan, options), async (lock) => ({
      ...lock,
      listings: await this.sandbox.inspect(this.program(project, options, lock)),
    }));
    if (Object.values(found.listings).flat().length > 0) return found;
    throw new LoadError(
      `${plan.start.file ?? plan.start.module} declares no tool, and imports no module that does. ` +
        'Put @mcp.tool above a function, or choose another file as the entry.',
    );
  }

  warnings(lock: Lock): string[] {
    return readLock(lock)?.warnings ?? [];
  }

  launch(project: Project, options: ProgramOptions, lock: Lock): Instance {
    return this.sandbox.instance(this.program(project, options, lock));
  }

  /**
   * Candidate locks, the most likely first. That is the previous version's, if the requirements are
   * unchanged.
   */
  private async *locks(
    plan: ProjectPlan,
    { previous, upgrade }: ProjectOptions,
  ): AsyncIterable<Lock> {
    const python = plan.python.filter(isSpecifier).map((specifier) => `python${specifier}`);
    const choices = plan.requirementSets
      .flatMap((set) => requirementChoices(plan.libraryCode, set))
      .map((choice) => [...choice, ...python].sort());
    const digestOf = (choice: string[]): string => sha256(choice.join('\n'));
    const kept = previous && readLock(previous)?.requirements;
    if (previous && kept && choices.map(digestOf).includes(kept))
      yield lockOf(plan, previous.pins, kept);

    const failures: LoadError[] = [];
    for (const choice of choices) {
      try {
        yield lockOf(
          plan,
          await this.sandbox.resolve(choice, { fresh: upgrade }),
          digestOf(choice),
        );
      } catch (error) {
        if (!(error instanceof LoadError) || error.message.includes(' took longer than '))
          throw error;
        failures.push(error);
      }
    }
    if (failures[0] && failures.length === choices.length) throw failures[0];
  }

  private program(project: Project, options: ProgramOptions, stored: Lock): Program {
    const entrypoint = (): Entrypoint => {
      const lock = readLock(stored);
      if (!lock) throw new LoadError('Its stored lock cannot be read. Add the project again.');
      const { start, library } = lock;
      const args = project.args.length > 0 ? project.args : start.args;
      const params = {
        name: options.name,
        project: { ...start, args },
        fastmcp: library === 'fastmcp',
      };
      return library
        ? { worker: 'library', method: 'box/serve', params }
        : { worker: 'serial', method: 'box/load', params };
    };
    return { ...options, pins: stored.pins, app: project.directory, entrypoint };
  }
}

function lockOf(plan: ProjectPlan, pins: Lock['pins'], requirements: string): Lock {
  const has = (name: string): boolean => pins.some((pin) => pin.split(/[= ]/)[0] === name);
  const isFastMcp = plan.libraryCode ? importsFastMcp(plan.libraryCode) : has('fastmcp');
  const lock: PythonLock = {
    start: plan.start,
    library: plan.usesLibrary && has('mcp') ? (isFastMcp ? 'fastmcp' : 'mcp') : undefined,
    requirements,
    warnings: [
      ...plan.warnings,
      ...plan.python.flatMap((each) => pythonWarnings(each, pins, 'project')),
    ],
  };
  return { pins, lockfile: JSON.stringify(lock) };
}

function readLock({ lockfile = '' }: Lock): PythonLock | undefined {
  return attempt(() => pythonLock.parse(JSON.parse(lockfile)));
}
