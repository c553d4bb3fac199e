const KEPT = 64;
const REPORTED = 5;

/**
 * Records why a sandbox's recent connections failed. TCP cannot carry the reason, so it is added to
 * the call's result.
 */
export class NetworkFailures {
  /** When each message was last added, the oldest first. */
  private readonly times = new Map<string, number>();

  /** `flush` resolves once all that has happened in the sandbox has been added. */
  constructor(readonly flush: () => Promise<unknown>) {}

  readonly add = (message: string): void => {
    this.times.delete(message);
    this.times.set(message, performance.now());
    const [oldest] = this.times.keys();
    if (this.times.size > KEPT && oldest !== undefined) this.times.delete(oldest);
  };

  since(began: number): string[] {
    const recent = [...this.times].filter(([, time]) => time >= began);
    return recent.slice(-REPORTED).map(([message]) => message);
  }
}
