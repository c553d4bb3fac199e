import { randomBytes } from 'node:crypto';
import { existsSync } from 'node:fs';
import { mkdir, readdir, readFile, rename, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { Injectable } from '@nestjs/common';
import { z } from 'zod';
import { Settings } from '../../../config/settings';
import {
  type GuestProcess,
  type LaunchOptions,
  type NodeRuntime,
  type Program,
  type ProgramOptions,
  workerMemory,
} from '../../program';
import { LoadError, SandboxUnavailableError } from '../../sandbox.errors';
import { explainBuildFailure } from '../builds/build-failure';
import { BuildError, runBuildStep } from '../builds/build-sandbox';
import { type Build, makeWorldReadable, markUsed } from '../directory-cache';
import { EnvironmentsService } from '../environments.service';
import { findNode, type NodeInstallation } from './installation';
import { type NpmRun, runNpm } from './npm';
import {
  cacheEntriesOf,
  checkRequirements,
  type PackageLock,
  parseLock,
  portableLock,
  type Requirements,
  requirementsOf,
  storedLock,
} from './package-lock';
import { portablePackages } from './portable-packages';
import { heapOption, nodeCommand, planRuntime } from './runtime';
import { buildCommands, installCommands, type NpmCommand } from './scripts';
import { linkTree, makeLinks, unpackBuild } from './trees';

const LOCK_FILE = 'package-lock.json';
const MODULES = 'node_modules';
const buildAnswer = z.object({ hasModules: z.boolean() });

/** A Node server, as it is stored. */
export interface NodeApp {
  /** For messages, such as `left-pad`. */
  readonly label: string;
  readonly lockfile?: string;
  readonly args: readonly string[];
  /** A project's files. */
  readonly files?: () => Promise<string>;
}

/** Resolves, installs and builds npm packages and Node projects. Their code runs only in a sandbox. */
@Injectable()
export class NodeEnvironmentsService {
  private installation?: NodeInstallation;

  constructor(
    private readonly settings: Settings,
    private readonly environments: EnvironmentsService,
  ) {}

  /**
   * Asks the registry for exact versions. Versions in `kept` are preserved where they still satisfy
   * the ranges.
   */
  async resolve(
    label: string,
    requirements: Requirements,
    kept?: PackageLock,
  ): Promise<PackageLock> {
    checkRequirements(requirements);
    const { overrides, legacyPeerDeps } = requirements;
    const title = `Resolving ${label}`;
    const args = ['install', '--package-lock-only', '--prefer-online', '--prefer-offline=false'];
    let lock: PackageLock | undefined;
    // The lock is stored with the upload. The cache entry only provides a directory and a timeout.
    const entry = `resolutions/${randomBytes(16).toString('hex')}`;
    const draft = await this.environments.obtain(entry, title, LoadError, async (build, signal) => {
      await this.npm(args, requirements, kept, { title, directory: build.scratch, signal });
      lock = parseLock(await readFile(join(build.scratch, LOCK_FILE), 'utf8'));
    });
    this.environments.cache.discard(draft);
    if (!lock) throw new LoadError(`${title} failed: npm wrote a lock that cannot be read.`);
    return portableLock(lock, { overrides, legacyPeerDeps });
  }

  /** The directory with the lock's `node_modules`, and with the built project if there is one. */
  async install(
    lock: PackageLock,
    { label, files }: Pick<NodeApp, 'label' | 'files'>,
  ): Promise<string> {
    const entries = cacheEntriesOf(lock);
    const title = `Installing ${label}`;
    const packages = (): Promise<string> =>
      this.environments.obtain(entries.packages, title, LoadError, (build, signal) =>
        this.installPackages(title, lock, build, signal),
      );
    if (!files) return packages();
    const building = 'Building the project';
    return this.environments.obtain(entries.project, building, LoadError, async (build, signal) => {
      const directory = join(build.scratch, 'app');
      await linkTree(await files(), directory);
      await linkTree(await packages(), directory);
      await this.runScripts(building, await buildCommands(directory), directory, build, signal);
    });
  }

  /** Installs and starts nothing. */
  program(app: NodeApp, options: ProgramOptions): Program {
    const { bytes } = workerMemory(options.policy, this.settings.limits);
    let parsed: PackageLock | undefined;
    const lock = (): PackageLock => (parsed ??= storedLock(app.lockfile));
    return {
      ...options,
      pins: [],
      app: () => this.install(lock(), app),
      node: () => this.runtime(),
      entrypoint: () => ({
        worker: 'stdio',
        command: nodeCommand(lock().mcpBox.start ?? [], bytes),
        args: app.args,
      }),
    };
  }

  private async installPackages(
    title: string,
    lock: PackageLock,
    build: Build,
    signal: AbortSignal,
  ): Promise<void> {
    const directory = join(build.scratch, 'app');
    await mkdir(directory);
    const run = { title, directory, signal };
    if (Object.keys(lock.packages).length > 1)
      await this.npm(['ci', '--prefer-offline'], requirementsOf(lock), lock, run);
    await this.runScripts(title, await installCommands(directory, lock), directory, build, signal);
    for (const name of await readdir(build.output))
      if (name !== MODULES) await rm(join(build.output, name), { recursive: true });
  }

  private async npm(
    args: readonly string[],
    { legacyPeerDeps, ...manifest }: Requirements,
    lock: PackageLock | undefined,
    run: Omit<NpmRun, 'cache'>,
  ): Promise<void> {
    const write = (name: string, content: object): Promise<void> =>
      writeFile(join(run.directory, name), JSON.stringify({ name: 'app', ...content }));
    await write('package.json', manifest);
    if (lock) {
      const packages = portablePackages(lock.packages);
      await write(LOCK_FILE, { lockfileVersion: 3, packages });
    }
    const cache = join(this.settings.paths.cache, 'npm');
    // It holds private packages, and the addresses that they came from.
    await mkdir(cache, { recursive: true, mode: 0o700 });
    markUsed(cache);
    const peers = `--legacy-peer-deps=${legacyPeerDeps === true}`;
    await runNpm(await this.findNode(), [...args, peers], { ...run, cache });
  }

  /** Fills the build's output with the directory, as it is after the commands have run on a copy. */
  private async runScripts(
    title: string,
    commands: readonly NpmCommand[],
    directory: string,
    { output, scratch }: Build,
    signal: AbortSignal,
  ): Promise<void> {
    if (commands.length === 0) return rename(directory, output);
    await makeWorldReadable(directory);
    const archive = join(scratch, 'built.tar');
    const { hasModules } = await this.runInSandbox(commands, directory, archive, signal).catch(
      (error: unknown) => {
        throw error instanceof BuildError ? explainBuildFailure(title, error) : error;
      },
    );
    const links = await unpackBuild(archive, output, this.settings.limits.buildMemoryBytes);
    if (!hasModules && existsSync(join(directory, MODULES))) {
      await rm(join(output, MODULES), { recursive: true, force: true });
      await rename(join(directory, MODULES), join(output, MODULES));
    }
    await makeLinks(output, links);
  }

  private async runInSandbox(
    commands: readonly NpmCommand[],
    directory: string,
    output: string,
    signal: AbortSignal,
  ): Promise<z.output<typeof buildAnswer>> {
    const { headersPrefix } = await this.findNode();
    const variables = {
      NODE_OPTIONS: heapOption(this.settings.limits.buildMemoryBytes),
      // Otherwise node-gyp downloads the headers.
      ...(headersPrefix && { npm_config_nodedir: this.seen(headersPrefix) }),
    };
    const { runner, inTurn } = this.environments;
    if (!runner) throw new LoadError('There is no sandbox to build it in.');
    const environment = await this.environments.forWorker([]);
    const script = join(runner.inside?.guest ?? environment.guest, 'box_build', 'node.py');
    const command = ['python', '-I', script, JSON.stringify({ commands, variables })];
    const mounts = { app: () => Promise.resolve(directory), node: () => this.runtime() };
    const start = (options: LaunchOptions): Promise<GuestProcess> =>
      runner.start(environment, { ...options, ...mounts });
    const { limits } = this.settings;
    const answer = await inTurn(() => runBuildStep(start, { command, output }, limits, signal));
    const { data } = buildAnswer.safeParse(answer);
    if (!data) throw new BuildError('gave no usable answer', '');
    return data;
  }

  private async runtime(): Promise<NodeRuntime> {
    const installation = await this.findNode();
    const { entry, write } = await planRuntime(installation, (path) => this.seen(path));
    const directory = await this.environments.obtain(
      entry,
      'Preparing Node for the sandbox',
      SandboxUnavailableError,
      ({ output }) => write(output),
    );
    this.environments.guests.set(installation.node, directory);
    return { directory, paths: installation.paths };
  }

  private seen(path: string): string {
    return this.environments.runner?.inside?.pathOf(path) ?? path;
  }

  private async findNode(): Promise<NodeInstallation> {
    const limitMs = Math.ceil(this.settings.limits.importSeconds * 1000);
    return (this.installation ??= await findNode(AbortSignal.timeout(limitMs)));
  }
}
