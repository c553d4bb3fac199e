import { randomUUID } from 'node:crypto';
import { existsSync } from 'node:fs';
import { mkdir, readFile, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { Injectable, Logger, type OnModuleDestroy } from '@nestjs/common';
import pLimit from 'p-limit';
import { sha256 } from '../../common/sha256';
import { definitions } from '../../config/definitions';
import { Settings } from '../../config/settings';
import type { GuestProcess, LaunchOptions, ResolveOptions } from '../program';
import { LoadError, SandboxUnavailableError } from '../sandbox.errors';
import { BoundedTasks, type ErrorClass } from './bounded-tasks';
import { runBuildStep } from './builds/build-sandbox';
import { Installer } from './builds/installer';
import { WheelBuilder } from './builds/wheel-builder';
import { type Build, DirectoryCache, markUsed } from './directory-cache';
import { readGuestFiles } from './guest-files';
import { readInstallerSettings } from './installer-settings';
import type { Interpreter } from './interpreter';
import { Interpreters } from './interpreters';
import { pinnedPython, pythonPin, splitPython } from './python-version';
import {
  formatGitRequirement,
  normalisePins,
  normaliseRequirements,
  parseGitRequirement,
  RUNNER_REQUIREMENT,
} from './requirement';
import { fetchUv, findUv, UV_REQUIREMENT, uvIn } from './uv';
import { byteCompile, makeVenv, type PythonEnvironment, type WorkerEnvironment } from './venv';

/** The backend that runs the environments. */
export interface EnvironmentRunner {
  /** Starts a guest with a scratch `/data`, for a build. */
  start(environment: WorkerEnvironment, options: LaunchOptions): Promise<GuestProcess>;
  /** Where a guest sees things, if not at the host's paths. */
  readonly inside?: { venv: string; guest: string; pathOf(hostPath: string): string };
}

/** Work that is part of another task, and ends with it. */
interface Parent {
  readonly signal: AbortSignal;
  /** The sources whose builds are waiting for it. */
  readonly building: readonly string[];
}

type Fill = (build: Build, signal: AbortSignal) => Promise<void>;

export const PINS_FILE = 'pins.txt';
const BUILD_SANDBOXES_AT_ONCE = 2;
const MAX_BUILD_DEPTH = 5;

/**
 * Resolves and installs requirements, once for each set. Packages' code runs only in a sandbox.
 *
 * The cache directory holds:
 * - `resolutions/`: the exact versions for each set of requirements
 * - `environments/`: a virtual environment for each list of versions and interpreter
 * - `wheels/`: what was built from source, for each sdist or commit and interpreter
 * - `uv/` and `downloads/`: uv, if the Box fetched it, and uv's cache
 * - `node/` and `npm/`: installed npm packages and built Node projects, and npm's cache
 * - `projects/`: unpacked project archives
 * - `guest/`: the Box's own code that runs in a sandbox, for each release and interpreter
 * - `staging/`: work in progress
 */
@Injectable()
export class EnvironmentsService implements OnModuleDestroy {
  private readonly logger = new Logger(EnvironmentsService.name);
  readonly cache: DirectoryCache;
  private readonly tasks: BoundedTasks;
  private readonly interpreters: Interpreters;
  readonly inTurn = pLimit(BUILD_SANDBOXES_AT_ONCE);
  /** For each interpreter, the copy of the guest's code that this server's workers run from. */
  readonly guests = new Map<string, string>();
  /** The backend sets this as it is created. */
  runner?: EnvironmentRunner;

  constructor(private readonly settings: Settings) {
    this.cache = new DirectoryCache(settings.paths.cache, settings.limits.installSeconds * 1000);
    this.tasks = new BoundedTasks(settings.limits.installSeconds);
    this.interpreters = new Interpreters(settings.sandbox.python, this.tasks);
  }

  /**
   * The exact versions of a whole environment. The first resolution of a set of requirements is
   * cached and reused, but a git branch or tag is looked up each time.
   */
  async resolve(
    requirements: readonly string[],
    options: ResolveOptions = {},
  ): Promise<readonly string[]> {
    const runner = options.withoutRunner ? [] : [RUNNER_REQUIREMENT];
    const wanted = splitPython(normaliseRequirements([...requirements, ...runner]));
    const python = await this.interpreters.choose(wanted.specifier);
    const isDefault = python === (await this.interpreters.default());
    const locked = await this.lockRefs(python, wanted.packages);
    const pins = await this.resolveFor(python, locked, options);
    return [...pins, ...pythonPin(wanted.specifier, python.version, isDefault)];
  }

  /** The environment with those versions, installed first if need be. */
  async ensure(pins: readonly string[]): Promise<PythonEnvironment> {
    return this.ensureFor(...(await this.readPins(pins)));
  }

  /**
   * Adds a copy of the guest's code in the cache. Unlike the server's own files, it is sure to be
   * byte-compiled, readable by the sandbox's user, and unchanged by an upgrade under a live server.
   */
  async forWorker(pins: readonly string[]): Promise<WorkerEnvironment> {
    const environment = await this.ensure(pins);
    return { ...environment, guest: await this.guestFor(environment.python) };
  }

  /** Where the environment with those versions is, or would be. */
  async pathOf(pins: readonly string[]): Promise<string> {
    return join(this.settings.paths.cache, this.environmentEntry(...(await this.readPins(pins))));
  }

  /** Gives `work` the means to run build steps, within the install time limit. */
  async withBuilder<T>(title: string, work: (builder: WheelBuilder) => Promise<T>): Promise<T> {
    const python = await this.interpreters.default();
    return this.tasks.run(title, LoadError, (signal) =>
      work(this.builder(python, { signal, building: [] })),
    );
  }

  private async readPins(pins: readonly string[]): Promise<[Interpreter, string[]]> {
    const checked = normalisePins(pins);
    return [await this.interpreters.forPin(pinnedPython(checked)), splitPython(checked).packages];
  }

  /** Replaces branches and tags with commits. Requirements with a marker are left to the installer. */
  private async lockRefs(python: Interpreter, lines: readonly string[]): Promise<string[]> {
    return this.tasks.run('Looking up git refs', LoadError, async (signal) => {
      const builder = this.builder(python, { signal, building: [] });
      const locked = [];
      for (const line of lines) {
        const git = parseGitRequirement(line);
        if (!git || git.marker) locked.push(line);
        else locked.push(formatGitRequirement({ ...git, source: await builder.lock(git.source) }));
      }
      return locked;
    });
  }

  private async resolveFor(
    python: Interpreter,
    wanted: readonly string[],
    { parent, fresh, anyPython }: ResolveOptions & { parent?: Parent },
  ): Promise<string[]> {
    if (wanted.length === 0) return [];
    const isOnce = fresh ?? anyPython;
    const entry = `resolutions/${digest(isOnce ? randomUUID() : python.abi, ...wanted)}`;
    const fill: Fill = async (build, signal) => {
      const installer = await this.installer(python, build, signal, parent);
      const pins = await installer[anyPython ? 'newest' : 'resolve'](wanted, fresh);
      await writeFile(join(build.output, PINS_FILE), pins.join('\n'), { flush: true });
    };
    const title = `Resolving ${wanted.join(', ')}`;
    const record = await this.obtain(entry, title, LoadError, fill, parent);
    const pins = await readFile(join(record, PINS_FILE), 'utf8');
    if (isOnce) this.cache.discard(record);
    return pins.split('\n').filter(Boolean);
  }

  private async ensureFor(
    python: Interpreter,
    pins: readonly string[],
    parent?: Parent,
  ): Promise<PythonEnvironment> {
    const entry = this.environmentEntry(python, pins);
    const fill: Fill = async (build, signal) => {
      if (pins.length > 0)
        await (await this.installer(python, build, signal, parent)).install(pins, build.output);
      // As pip does, this ignores failures: wheels ship templates and Python 2 files.
      await byteCompile(python.path, build, signal);
      const { inside } = this.runner ?? {};
      await makeVenv(build.output, python, {
        venv: inside?.venv ?? join(this.settings.paths.cache, entry),
        python: inside?.pathOf(python.path) ?? python.path,
      });
    };
    const title = `Installing ${pins.join(', ') || 'an empty environment'}`;
    const venv = await this.obtain(entry, title, LoadError, fill, parent);
    const sitePackages = join(venv, python.sitePackages);
    return { python: python.path, pythonRoots: python.roots, venv, sitePackages };
  }

  /** An environment's scripts hold the path at which it is seen. */
  private environmentEntry({ path, abi }: Interpreter, pins: readonly string[]): string {
    const seenAt = this.runner?.inside?.venv ?? this.settings.paths.cache;
    return `environments/${digest(path, abi, seenAt, ...pins)}`;
  }

  private builder(python: Interpreter, parent: Parent): WheelBuilder {
    const { limits } = this.settings;
    const guest = (): Promise<string> => this.guestFor(python.path);
    return new WheelBuilder({
      guest,
      maxBytes: limits.buildMemoryBytes,
      cached: (source, title, fill) => {
        if (parent.building.includes(source) || parent.building.length >= MAX_BUILD_DEPTH)
          throw new LoadError(
            `${title} failed: its build requirements are circular or nested too deep.`,
          );
        const entry = `wheels/${digest(python.path, python.abi, source)}`;
        return this.obtain(entry, title, LoadError, fill, parent);
      },
      run: async (request, files, needs) => {
        const { runner } = this;
        if (!runner) throw new LoadError('There is no sandbox to build it in.');
        const inner = { ...parent, building: parent.building.concat(needs?.source ?? []) };
        const wanted = normaliseRequirements(needs?.requirements ?? []);
        const pins = await this.resolveFor(python, wanted, { parent: inner });
        const environment = {
          ...(await this.ensureFor(python, pins, inner)),
          guest: await guest(),
        };
        const script = join(runner.inside?.guest ?? environment.guest, 'box_build', 'main.py');
        const step = { ...files, command: ['python', '-I', script, JSON.stringify(request)] };
        const start = (options: LaunchOptions): Promise<GuestProcess> =>
          runner.start(environment, options);
        return this.inTurn(() => runBuildStep(start, step, limits, parent.signal));
      },
    });
  }

  private async guestFor(python: string): Promise<string> {
    let guest = this.guests.get(python);
    if (!guest || !existsSync(guest))
      this.guests.set(python, (guest = await this.copyGuest(python)));
    return guest;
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
  async obtain(
    entry: string,
    title: string,
    TimeoutError: ErrorClass,
    fill: Fill,
    parent?: Parent,
  ): Promise<string> {
    const timed = (build: Build): Promise<void> => {
      this.logger.log(title);
      if (parent) return fill(build, parent.signal);
      return this.tasks.run(title, TimeoutError, (signal) => fill(build, signal));
    };
    try {
      return await (parent
        ? this.cache.obtainAlone(entry, timed)
        : this.cache.obtain(entry, timed));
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

  private async installer(
    python: Interpreter,
    { scratch }: Build,
    signal: AbortSignal,
    parent?: Parent,
  ): Promise<Installer> {
    const own = await this.interpreters.default();
    const settings = await readInstallerSettings(process.env, own.roots);
    const entry = `uv/${digest(UV_REQUIREMENT, own.abi)}`;
    const executable =
      (await findUv(process.env, signal)) ??
      uvIn(
        await this.obtain(entry, 'Fetching uv', SandboxUnavailableError, (build, fetching) =>
          fetchUv(own.path, settings, build, fetching),
        ),
      );
    const cache = join(this.settings.paths.cache, 'downloads');
    markUsed(cache);
    return new Installer(
      { executable, python: python.path, cache, scratch, settings, signal },
      this.builder(python, { signal, building: parent?.building ?? [] }),
    );
  }
}

function digest(...parts: string[]): string {
  return sha256(parts.join('\n')).slice(0, 32);
}
