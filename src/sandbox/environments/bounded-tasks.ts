import { definitions } from '../../config/definitions';
import { SandboxUnavailableError } from '../sandbox.errors';

/** The error class for a timeout, which blames either the upload or the machine. */
export type ErrorClass = new (message: string) => Error;

type Work<T> = (signal: AbortSignal) => Promise<T>;

/** Runs tasks that are aborted at the install timeout, or when the server stops. */
export class BoundedTasks {
  private readonly running = new Set<AbortController>();
  private stopped?: Error;

  constructor(private readonly seconds: number) {}

  async run<T>(title: string, TimeoutError: ErrorClass, work: Work<T>): Promise<T> {
    if (this.stopped) throw this.stopped;
    const limit = `${definitions.limits.installSeconds.name}=${this.seconds}`;
    const message = `${title} took longer than ${limit} seconds.`;
    const task = new AbortController();
    const timeOut = (): void => task.abort(new TimeoutError(message));
    const timer = setTimeout(timeOut, this.seconds * 1000);
    this.running.add(task);
    try {
      return await work(task.signal);
    } finally {
      clearTimeout(timer);
      this.running.delete(task);
    }
  }

  stop(): void {
    this.stopped = new SandboxUnavailableError(
      'The server is stopping. Try again once it is back.',
    );
    for (const task of this.running) task.abort(this.stopped);
  }
}
