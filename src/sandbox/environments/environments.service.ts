import { readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { Injectable, Logger, type OnModuleDestroy } from '@nestjs/common';
import { sha256 } from '../../common/sha256';
import { definitions } from '../../config/definitions';
import { Settings } from '../../config/settings';
import { LoadError, SandboxUnavailableError } from '../sandbox.errors';
import { BoundedTasks, type TaskInfo } from './bounded-tasks';
import { type Build, DirectoryCache, markUsed } from './directory-cache';
import { readInstallerSettings } from './installer-settings';
import { findInterpreter, type Interpreter } from './interpreter';
import { runCommand } from './processes';
import { normalisePins, normaliseRequirements } from './requirement';
import { fetchUv, findUv, Uv, UV_REQUIREMENT, uvIn } from './uv';

/** An installed set of packages, and the interpreter that it was installed for. */
export interface PythonEnvironment {
  /** The real path of the base interpreter. */
  readonly python: string;
  /** The directories that the interpreter needs, such as `/usr` or a pyenv version. */
  readonly pythonRoots: readonly string[];
  /** The packages, byte-compiled and world-readable, for `site.addsitedir`. */
  readonly sitePackages: string;
}

export const RUNNER_REQUIREMENT = 'pydantic>=2.8,<3';
export const PINS_FILE = 'pins.txt';

/** Resolves and installs requirements, once for each set, without running any package's code. */
@Injectable()
export class EnvironmentsService implements OnModuleDestroy {
  private readonly logger = new Logger(EnvironmentsService.name);
  readonly cache: DirectoryCache;
  private readonly tasks: BoundedTasks;
  private interpreter?: Promise<Interpreter>;

  constructor(private readonly settings: Settings) {
    this.cache = new DirectoryCache(settings.paths.cache, settings.limits.installSeconds * 1000);
    this.tasks = new BoundedTasks(settings.limits.installSeconds);
  }

  /** The exact versions of a whole environment. The first answer for a set is the lasting one. */
  async resolve(requirements: readonly string[]): Promise<readonly string[]> {
    const wanted = normaliseRequirements([...requirements, RUNNER_REQUIREMENT]);
    const python = await this.python();
    const record = await this.obtain(
      `resolutions/${digest(python.abi, ...wanted)}`,
      { title: `Resolving ${wanted.join(', ')}`, TimeoutError: LoadError },
      async (build, signal) => {
        const uv = await this.uv(python, build, signal);
        const pins = await uv.resolve(wanted);
        await writeFile(join(build.output, PINS_FILE), pins.join('\n'), { flush: true });
      },
    );
    return (await readFile(join(record, PINS_FILE), 'utf8')).split('\n');
  }

  /** The environment with those versions, installed first if need be. */
  async ensure(pins: readonly string[]): Promise<PythonEnvironment> {
    const wanted = normalisePins(pins);
    const python = await this.python();
    const sitePackages = await this.obtain(
      environmentEntry(python, wanted),
      { title: `Installing ${wanted.join(', ')}`, TimeoutError: LoadError },
      async (build, signal) => {
        const uv = await this.uv(python, build, signal);
        await uv.install(wanted, build.output);
        // As pip does, this ignores failures: wheels ship templates and Python 2 files.
        await byteCompile(python.path, build, signal);
      },
    );
    return { python: python.path, pythonRoots: python.roots, sitePackages };
  }

  /** Where the environment with those versions is, or would be. */
  async pathOf(pins: readonly string[]): Promise<string> {
    const wanted = normalisePins(pins);
    return join(this.settings.paths.cache, environmentEntry(await this.python(), wanted));
  }

  /** The path of an entry of the cache, built within the install time limit where it is missing. */
  async obtain(
    entry: string,
    info: TaskInfo,
    fill: (build: Build, signal: AbortSignal) => Promise<void>,
  ): Promise<string> {
    try {
      return await this.cache.obtain(entry, (build) => {
        this.logger.log(info.title);
        return this.tasks.run(info, (signal) => fill(build, signal));
      });
    } catch (error) {
      if (!(error as NodeJS.ErrnoException).syscall) throw error;
      throw new SandboxUnavailableError(
        `${info.title} failed: ${(error as Error).message}. Make ${this.settings.paths.cache} ` +
          `writable, or set ${definitions.general.cacheDir.name}.`,
      );
    }
  }

  async onModuleDestroy(): Promise<void> {
    this.tasks.stop();
    await this.cache.settled();
  }

  /** A failure is not remembered: Python may be installed while the server runs. */
  private python(): Promise<Interpreter> {
    const info = { title: 'Looking for Python', TimeoutError: SandboxUnavailableError };
    this.interpreter ??= this.tasks
      .run(info, (signal) => findInterpreter(this.settings.sandbox.python, process.env, signal))
      .catch((error: unknown) => {
        this.interpreter = undefined;
        throw error;
      });
    return this.interpreter;
  }

  private async uv(python: Interpreter, { scratch }: Build, signal: AbortSignal): Promise<Uv> {
    const settings = await readInstallerSettings(process.env, python.roots);
    const executable =
      (await findUv(process.env, signal)) ??
      uvIn(
        await this.obtain(
          `uv/${digest(UV_REQUIREMENT, python.abi)}`,
          { title: 'Fetching uv', TimeoutError: SandboxUnavailableError },
          (build, fetchSignal) => fetchUv(python.path, settings, build, fetchSignal),
        ),
      );
    const cache = join(this.settings.paths.cache, 'downloads');
    markUsed(cache);
    return new Uv({ executable, python: python.path, cache, scratch, settings, signal });
  }
}

function environmentEntry({ path, abi }: Interpreter, pins: readonly string[]): string {
  return `environments/${digest(path, abi, ...pins)}`;
}

function digest(...parts: string[]): string {
  return sha256(parts.join('\n')).slice(0, 32);
}

/**
 * Resolves to whether every file of the build compiled. They are never on this Python's path, so no
 * package's start-up hook runs.
 */
export async function byteCompile(
  python: string,
  build: Build,
  signal: AbortSignal,
): Promise<boolean> {
  const { ok } = await runCommand(
    [python, '-I', '-S', '-m', 'compileall', '-qq', '-j0', build.output],
    {
      cwd: build.scratch,
      env: { LD_LIBRARY_PATH: process.env.LD_LIBRARY_PATH },
      signal,
    },
  );
  return ok;
}
