import type { Limits } from '../../config/limit';
import type { SandboxBackend } from '../backends/sandbox-backend';
import { LibraryWorker } from '../workers/library-worker';
import { SerialWorker } from '../workers/serial-worker';
import type { Worker } from '../workers/worker';
import { NoWorkerError, STOPPING } from './pool.errors';
import type { Team } from './worker-group';

export type WorkerBackend = Pick<SandboxBackend, 'launch' | 'traits'>;

/** Starts and loads workers, and leaves none behind when the server stops. */
export class Launcher {
  closed = false;
  /** Every worker whose processes may still exist, from its launch on. */
  private readonly living = new Set<Worker>();

  constructor(
    private readonly backend: WorkerBackend,
    private readonly limits: Limits,
  ) {}

  async launch({ program, staffing }: Team): Promise<Worker> {
    if (this.closed) throw new NoWorkerError(STOPPING);
    const guest = await this.backend.launch(program.pins, program);
    const worker = staffing.onLibrary
      ? new LibraryWorker(program, guest, this.limits, this.backend.traits)
      : new SerialWorker(program, guest, this.limits);
    this.living.add(worker);
    void worker.ended.then(() => this.living.delete(worker));
    try {
      if (this.closed) throw new NoWorkerError(STOPPING);
      await worker.load();
      return worker;
    } catch (error) {
      worker.kill('The import failed.');
      await worker.ended;
      throw this.closed ? new NoWorkerError(STOPPING) : error;
    }
  }

  async close(): Promise<void> {
    this.closed = true;
    for (const worker of this.living) worker.stop(STOPPING);
    await Promise.all([...this.living].map((worker) => worker.ended));
  }
}
