import { join } from 'node:path';
import { Injectable, Logger } from '@nestjs/common';
import { Settings } from '../../config/settings';
import { FilesDirectory } from '../../files/files-directory.service';
import { featureRefusal } from '../backends/capabilities';
import { BackendDefinition, SandboxBackend } from '../backends/sandbox-backend';
import type { ForkServerProcess, GuestProcess, LaunchOptions } from '../program';
import { LoadError, NO_GRANTS, NoWorkerError, STOPPING } from '../sandbox.errors';
import { printable } from '../workers/guest-output';
import { type Inbox, makeReadableDirectory, removeDirectory } from '../workers/inbox';
import { RunnerWorker } from '../workers/runner-worker';
import { commandVariable, StdioWorker } from '../workers/stdio/stdio-worker';
import type { Worker } from '../workers/worker';
import { PoolMemory, type SandboxMemory } from './pool-memory';
import type { PooledProgram } from './pooled-program';
import type { WorkerGroup } from './worker-group';

const MIB = 1024 * 1024;
/**
 * Estimates used until there is a measurement: a sandbox after its import, and what calls add to a
 * worker.
 */
const GUESSED_SANDBOX_BYTES = 32 * MIB;
const MIN_WORKER_BYTES = 2 * MIB;
/** Sandboxes of one program that start at once: before its size is known, and after. */
const STARTS_AT_ONCE = { unmeasured: 2, measured: 16 };

const logger = new Logger('Pool');

export interface Launched<Guest = GuestProcess> {
  readonly worker: Worker;
  readonly guest: Guest;
  readonly memory: SandboxMemory;
  readonly isFork?: boolean;
}

interface ForkServer {
  readonly ready: Promise<Launched<ForkServerProcess> | undefined>;
  /** How many forks have been requested, and how many of those have not ended. */
  asked: number;
  users: number;
}

/**
 * Starts workers. A group's first is a sandbox of its own. Further ones are forks of a process that
 * has only imported the code, where the backend and the import allow that.
 */
@Injectable()
export class WorkerLauncher {
  /** Every worker and fork server whose processes may still exist. */
  private readonly running = new Set<Worker>();
  /** Each group's newest fork server, while it can fork. */
  private readonly forkServers = new WeakMap<WorkerGroup, ForkServer>();
  /** Why a program's workers cannot be forks, until the log has said so. */
  private readonly obstacles = new WeakMap<PooledProgram, string>();
  private closed = false;

  constructor(
    private readonly backend: SandboxBackend,
    private readonly definition: BackendDefinition,
    private readonly memory: PoolMemory,
    private readonly settings: Settings,
    private readonly files: FilesDirectory,
  ) {}

  /** False if the group's next worker would exceed the limit on sandboxes starting at once. */
  mayStart(group: WorkerGroup): boolean {
    const { startingSandboxes, loadedBytes } = group.parent;
    const isUnknown = loadedBytes === undefined && this.definition.measuresMemory;
    const most = STARTS_AT_ONCE[isUnknown ? 'unmeasured' : 'measured'];
    return startingSandboxes < most || !this.needsSandbox(group);
  }

  /** The memory that the group's next worker is likely to use. */
  estimate(group: WorkerGroup): number {
    return this.bytesOfCalls(group) + (this.needsSandbox(group) ? this.bytesOfImport(group) : 0);
  }

  /** Call before the worker counts toward the group's size. */
  async launch(group: WorkerGroup): Promise<Launched> {
    const bytes = this.estimate(group);
    this.memory.reservedBytes += bytes;
    try {
      const forked = this.forks(group) ? await this.fork(group) : undefined;
      return forked ?? (await this.launchSandbox(group));
    } finally {
      this.memory.reservedBytes -= bytes;
    }
  }

  async close(): Promise<void> {
    this.closed = true;
    for (const worker of this.running) worker.stop(STOPPING);
    await Promise.all([...this.running].map((worker) => worker.ended));
  }

  private forks(group: WorkerGroup): boolean {
    return group.parent.canFork && group.size > 0;
  }

  private needsSandbox(group: WorkerGroup): boolean {
    return !this.forks(group) || !this.forkServers.has(group);
  }

  private bytesOfImport({ parent }: WorkerGroup): number {
    return this.definition.measuresMemory ? (parent.loadedBytes ?? GUESSED_SANDBOX_BYTES) : 0;
  }

  /** What each of the group's workers uses beyond the import, on average. */
  private bytesOfCalls(group: WorkerGroup): number {
    if (!this.definition.measuresMemory) return 0;
    let bytes = 0;
    for (const each of sandboxesOf(group)) bytes += each.bytes - this.bytesOfImport(group);
    return Math.max(MIN_WORKER_BYTES, Math.round(bytes / Math.max(1, group.workers.size)));
  }

  private async launchSandbox(group: WorkerGroup): Promise<Launched> {
    const { parent } = group;
    const obstacle = group.size > 0 && this.obstacles.get(parent);
    if (obstacle) {
      this.obstacles.set(parent, '');
      const effect =
        'Each additional worker therefore imports it again, which takes more time and memory.';
      logger.log(printable(`The upload "${parent.program.name}" ${obstacle}. ${effect}`));
    }
    const launched = await this.load(group, (options) =>
      this.backend.launch(parent.program.pins, options),
    );
    launched.memory.bytes += this.bytesOfCalls(group);
    return launched;
  }

  /** Resolves to nothing where the import turns out not to allow forks. */
  private async fork(group: WorkerGroup): Promise<Launched | undefined> {
    const server = this.forkServers.get(group) ?? this.launchForkServer(group);
    const stopAsking = (): void => {
      if (this.forkServers.get(group) === server) this.forkServers.delete(group);
    };
    const leave = (): void => {
      if (--server.users > 0) return;
      stopAsking();
      void server.ready.then(
        (ready) => ready?.worker.kill('All its forks have ended.'),
        stopAsking,
      );
    };
    server.users++;
    if (++server.asked === this.backend.forksPerServer) stopAsking();
    try {
      const ready = await server.ready;
      if (!ready) return void leave();
      const guest = await ready.guest.fork();
      const worker = this.workerFor(group, guest, ready.worker.inbox);
      const { memory } = ready;
      memory.bytes += this.bytesOfCalls(group);
      void worker.ended.then(() => {
        memory.bytes -= Math.max(0, memory.bytes - this.bytesOfImport(group)) / server.users;
        memory.isStale = true;
        leave();
      });
      return { worker, guest, memory, isFork: true };
    } catch (error) {
      stopAsking();
      leave();
      throw this.closed ? new NoWorkerError(STOPPING) : error;
    }
  }

  private launchForkServer(group: WorkerGroup): ForkServer {
    const { parent } = group;
    const launch = async (): Promise<Launched<ForkServerProcess> | undefined> => {
      const start = this.backend.launchForkServer?.bind(this.backend);
      if (!start) return undefined;
      const ready = await this.load(group, (options) => start(parent.program.pins, options));
      void ready.guest.ended.then(() => {
        if (this.forkServers.get(group) === server) this.forkServers.delete(group);
      });
      if (parent.canFork) return ready;
      ready.worker.kill('It cannot be forked.');
      return undefined;
    };
    const server = { ready: launch(), asked: 0, users: 0 };
    this.forkServers.set(group, server);
    return server;
  }

  private async load<Guest extends GuestProcess>(
    group: WorkerGroup,
    start: (options: LaunchOptions) => Promise<Guest>,
  ): Promise<Launched<Guest>> {
    const { parent } = group;
    const options = this.launchOptions(parent);
    const forks = parent.limits.forks && this.backend.launchForkServer !== undefined;
    let worker: Worker | undefined;
    parent.startingSandboxes++;
    const inbox = await this.makeInbox();
    try {
      if (this.closed) throw new NoWorkerError(STOPPING);
      const guest = await start({ ...options, inbox: inbox?.directory });
      worker = this.workerFor(group, guest, inbox);
      if (this.closed) throw new NoWorkerError(STOPPING);
      const loaded = await worker.load(forks);
      if (forks) this.noteObstacle(parent, loaded.obstacleToForks);
      const memory = this.memory.add(guest, group.owner, this.bytesOfImport(group));
      if (parent.loadedBytes === undefined && (await memory.measure())) {
        parent.loadedBytes = memory.bytes;
      }
      return { worker, guest, memory };
    } catch (error) {
      worker?.kill('The import failed.');
      await worker?.ended;
      throw this.closed ? new NoWorkerError(STOPPING) : error;
    } finally {
      parent.startingSandboxes--;
      if (inbox) void Promise.resolve(worker?.ended).then(() => removeDirectory(inbox.directory));
    }
  }

  /** Throws `LoadError` where the program cannot run here, as when it was added on another backend. */
  private launchOptions({ program, entrypoint }: PooledProgram): LaunchOptions {
    const isStdio = entrypoint.worker === 'stdio';
    const refusal =
      (program.app && featureRefusal(this.definition, 'app')) ??
      (isStdio ? featureRefusal(this.definition, 'stdio') : undefined);
    if (refusal) throw new LoadError(refusal);
    if (!isStdio) return program;
    if (program.policy.grants?.length) throw new LoadError(NO_GRANTS);
    return { ...program, variables: { ...program.variables, ...commandVariable(entrypoint) } };
  }

  /** If the disk is full, the sandbox gets no inbox, so that calls without files still run. */
  private async makeInbox(): Promise<Inbox | undefined> {
    const { inboxPath } = this.definition;
    if (!inboxPath) return undefined;
    const name = await makeReadableDirectory(this.files.path, 'inbox-').catch(() => undefined);
    const directory = name && join(this.files.path, name);
    return directory ? { directory, guestPath: inboxPath(directory) } : undefined;
  }

  /** If one import cannot be forked, the program is never forked. */
  private noteObstacle(parent: PooledProgram, obstacle: unknown): void {
    if (typeof obstacle === 'string' && !this.obstacles.has(parent)) {
      const masked = parent.program.mask?.text(obstacle) ?? obstacle;
      this.obstacles.set(parent, masked.slice(0, 200));
    }
    parent.canFork = !this.obstacles.has(parent);
  }

  private workerFor({ parent }: WorkerGroup, guest: GuestProcess, inbox?: Inbox): Worker {
    const { program, entrypoint, asyncTools } = parent;
    const options = { limits: this.settings.limits, duplex: this.definition.duplex, inbox };
    const worker =
      entrypoint.worker === 'stdio'
        ? new StdioWorker(program, guest, options)
        : new RunnerWorker(program, guest, { ...options, entrypoint, asyncTools });
    this.running.add(worker);
    void worker.ended.then(() => this.running.delete(worker));
    return worker;
  }
}

export function sandboxesOf({ workers }: WorkerGroup): Set<SandboxMemory> {
  return new Set([...workers].map(({ memory }) => memory));
}
