import { existsSync } from 'node:fs';
import { mkdir, readdir, readFile, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { Injectable, Logger, type OnModuleDestroy } from '@nestjs/common';
import { PYTHON_PROJECT } from '../../common/python-project';
import { sha256 } from '../../common/sha256';
import { definitions } from '../../config/definitions';
import { Settings } from '../../config/settings';
import { LoadError, SandboxUnavailableError } from '../sandbox.errors';
import { BoundedTasks, type ErrorClass } from './bounded-tasks';
import { type Build, DirectoryCache, markUsed } from './directory-cache';
import { readInstallerSettings } from './installer-settings';
import { findInterpreter, type Interpreter } from './interpreter';
import { runCommand } from './processes';
import { normalisePins, normaliseRequirements } from './requirement';
import { fetchUv, findUv, type Uv, UV_REQUIREMENT, uvIn, uvInstall, uvResolve } from './uv';

/** An installed set of packages, and the interpreter that it was installed for. */
export interface PythonEnvironment {
  /** The real path of the base interpreter. */
  readonly python: string;
  /** The directories that the interpreter needs, such as `/usr` or a pyenv version. */
  readonly pythonRoots: readonly string[];
  /** The packages, byte-compiled and world-readable, for `site.addsitedir`. */
  readonly sitePackages: string;
}

export type WorkerEnvironment = PythonEnvironment & { readonly guest: string };

export const RUNNER_REQUIREMENT = 'pydantic>=2.8,<3';
export const PINS_FILE = 'pins.txt';

/** Resolves and installs requirements, once for each set, without running any package's code. */
@Injectable()
export class EnvironmentsService implements OnModuleDestroy {
  private readonly logger = new Logger(EnvironmentsService.name);
  readonly cache: DirectoryCache;
  private readonly tasks: BoundedTasks;
  /** The copy of the guest's code that this server's workers run from. */
  guest?: string;
  private interpreter?: Promise<Interpreter>;

  constructor(private readonly settings: Settings) {
    this.cache = new DirectoryCache(settings.paths.cache, settings.limits.installSeconds * 1000);
    this.tasks = new BoundedTasks(settings.limits.installSeconds);
  }

  /** The exact versions of a whole environment. The first answer for a set is the lasting one. */
  async resolve(requirements: readonly string[]): Promise<readonly string[]> {
    const wanted = normaliseRequirements([...requirements, RUNNER_REQUIREMENT]);
    const python = await this.python();
    const entry = `resolutions/${digest(python.abi, ...wanted)}`;
    const title = `Resolving ${wanted.join(', ')}`;
    const record = await this.obtain(entry, title, LoadError, async (build, signal) => {
      const pins = await uvResolve(await this.uv(python, build, signal), wanted);
      await writeFile(join(build.output, PINS_FILE), pins.join('\n'), { flush: true });
    });
    return (await readFile(join(record, PINS_FILE), 'utf8')).split('\n');
  }

  /** The environment with those versions, installed first if need be. */
  async ensure(pins: readonly string[]): Promise<PythonEnvironment> {
    const wanted = normalisePins(pins);
    const python = await this.python();
    const entry = environmentEntry(python, wanted);
    const title = `Installing ${wanted.join(', ')}`;
    const sitePackages = await this.obtain(entry, title, LoadError, async (build, signal) => {
      await uvInstall(await this.uv(python, build, signal), wanted, build.output);
      // As pip does, this ignores failures: wheels ship templates and Python 2 files.
      await byteCompile(python.path, build, signal);
    });
    return { python: python.path, pythonRoots: python.roots, sitePackages };
  }

  /**
   * Adds a copy of the guest's code in the cache. Unlike the server's own files, it is sure to be
   * byte-compiled, readable by the sandbox's user, and unchanged by an upgrade under a live server.
   */
  async forWorker(pins: readonly string[]): Promise<WorkerEnvironment> {
    const environment = await this.ensure(pins);
    if (!this.guest || !existsSync(this.guest))
      this.guest = await this.copyGuest(environment.python);
    return { ...environment, guest: this.guest };
  }

  /** Where the environment with those versions is, or would be. */
  async pathOf(pins: readonly string[]): Promise<string> {
    const wanted = normalisePins(pins);
    return join(this.settings.paths.cache, environmentEntry(await this.python(), wanted));
  }

  private async copyGuest(python: string): Promise<string> {
    const files = await readGuestFiles();
    const entry = `guest/${sha256(JSON.stringify({ python, files })).slice(0, 16)}`;
    const title = "Compiling the sandbox's own code";
    return this.obtain(entry, title, SandboxUnavailableError, async (build, signal) => {
      for (const { name, text } of files) {
        await mkdir(dirname(join(build.output, name)), { recursive: true });
        await writeFile(join(build.output, name), text);
      }
      if (await byteCompile(python, build, signal)) return;
      throw new SandboxUnavailableError(
        `${title} with ${python} failed. Check that the disk has room.`,
      );
    });
  }

  /** The path of an entry of the cache, built within the install time limit where it is missing. */
  private async obtain(
    entry: string,
    title: string,
    TimeoutError: ErrorClass,
    fill: (build: Build, signal: AbortSignal) => Promise<void>,
  ): Promise<string> {
    try {
      return await this.cache.obtain(entry, (build) => {
        this.logger.log(title);
        return this.tasks.run(title, TimeoutError, (signal) => fill(build, signal));
      });
    } catch (error) {
      if (!(error as NodeJS.ErrnoException).syscall) throw error;
      throw new SandboxUnavailableError(
        `${title} failed: ${(error as Error).message}. Make ${this.settings.paths.cache} ` +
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
    this.interpreter ??= this.tasks
      .run('Looking for Python', SandboxUnavailableError, (signal) =>
        findInterpreter(this.settings.sandbox.python, process.env, signal),
      )
      .catch((error: unknown) => {
        this.interpreter = undefined;
        throw error;
      });
    return this.interpreter;
  }

  private async uv(python: Interpreter, { scratch }: Build, signal: AbortSignal): Promise<Uv> {
    const settings = await readInstallerSettings(process.env, python.roots);
    const entry = `uv/${digest(UV_REQUIREMENT, python.abi)}`;
    const executable =
      (await findUv(process.env, signal)) ??
      uvIn(
        await this.obtain(entry, 'Fetching uv', SandboxUnavailableError, (build, fetching) =>
          fetchUv(python.path, settings, build, fetching),
        ),
      );
    const cache = join(this.settings.paths.cache, 'downloads');
    markUsed(cache);
    return { executable, python: python.path, cache, scratch, settings, signal };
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
async function byteCompile(python: string, build: Build, signal: AbortSignal): Promise<boolean> {
  const command = [python, '-I', '-S', '-m', 'compileall', '-qq', '-j0', build.output] as const;
  const env = { LD_LIBRARY_PATH: process.env.LD_LIBRARY_PATH };
  return (await runCommand(command, { cwd: build.scratch, env, signal })).ok;
}

/** The guest's own modules and the `mcp_box` package, by their place in the guest's directory. */
const GUEST_SOURCES = {
  '.': join(__dirname, '..', 'guest'),
  mcp_box: join(PYTHON_PROJECT, 'mcp_box'),
};

export async function readGuestFiles(): Promise<{ name: string; text: string }[]> {
  const files = [];
  for (const [place, source] of Object.entries(GUEST_SOURCES)) {
    const names = (await readdir(source, { recursive: true })).sort();
    for (const name of names.filter((each) => each.endsWith('.py')))
      files.push({ name: join(place, name), text: await readFile(join(source, name), 'utf8') });
  }
  return files;
}
