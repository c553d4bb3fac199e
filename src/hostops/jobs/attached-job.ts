import type { RemoteProcess } from '../remote/remote-shell';
import { consume, type Job, type JobRequest, type JobState, type PerStream } from './job';
import { perStream, type Reading, type ReadRequest, RUNNING } from './job';
import type { JobOutput } from './job-output';
import { UNREAD } from './output-piece';

/** A job that lasts as long as its ssh connection. */
export class AttachedJob implements Job {
  readonly host: string;
  readonly command: string;
  readonly cwd: string;
  readonly startedAt = new Date().toISOString();
  state = RUNNING;
  private cursors = perStream(() => UNREAD);
  private termination?: Promise<boolean>;
  private readonly waiters = new Set<() => void>();
  private readonly settled: Promise<void>;

  constructor(
    readonly id: string,
    readonly owner: string,
    request: JobRequest,
    private readonly remote: RemoteProcess,
    private readonly output: PerStream<JobOutput>,
  ) {
    this.host = request.host;
    this.command = request.command;
    this.cwd = request.cwd;
    this.settled = this.finalState().then((state) => {
      this.state = state;
      for (const wake of this.waiters) wake();
    });
  }

  async read({ waitSeconds, offsets, limit, signal }: ReadRequest): Promise<Reading> {
    await this.waitForEnd(waitSeconds, signal);
    // Nobody receives the reply to a cancelled call, so it must not take any output.
    signal.throwIfAborted();
    const windows = perStream((stream) =>
      this.output[stream].window(offsets[stream] ?? this.cursors[stream].offset, limit),
    );
    const { pieces, cursors } = consume(windows, this.cursors, offsets, this.state);
    this.cursors = cursors;
    return { job: { ...this }, pieces };
  }

  async kill(): Promise<boolean | undefined> {
    if (this.state.status !== 'running') return undefined;
    this.termination ??= this.remote.terminate();
    await this.settled;
    return this.state.endConfirmed ?? undefined;
  }

  private async finalState(): Promise<JobState> {
    try {
      const { exitCode } = await this.remote.ended;
      if (exitCode !== null) return { ...RUNNING, status: 'done', exitCode };
    } catch (error) {
      if (!this.termination)
        return { ...RUNNING, status: 'error', error: (error as Error).message };
    }
    return { ...RUNNING, status: 'killed', endConfirmed: (await this.termination) ?? false };
  }

  private async waitForEnd(seconds: number, signal: AbortSignal): Promise<void> {
    if (seconds === 0 || signal.aborted || this.state.status !== 'running') return;
    await new Promise<void>((resolve) => {
      const wake = (): void => {
        clearTimeout(timer);
        signal.removeEventListener('abort', wake);
        this.waiters.delete(wake);
        resolve();
      };
      const timer = setTimeout(wake, seconds * 1000);
      signal.addEventListener('abort', wake);
      this.waiters.add(wake);
    });
  }
}
