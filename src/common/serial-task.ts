/**
 * Wraps a refresh task that never rejects. Runs do not overlap, and all callers during one run
 * share the next, so each caller's promise covers a run that began after it asked.
 */
export class SerialTask {
  private settled: Promise<void> = Promise.resolve();
  private next?: Promise<void>;

  constructor(private readonly work: () => Promise<void>) {}

  run(): Promise<void> {
    this.next ??= this.settled.then(() => {
      this.next = undefined;
      return this.work();
    });
    return (this.settled = this.next);
  }
}
