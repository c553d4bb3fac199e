const KEPT = 64;
const REPORTED = 5;

/** Why a sandbox's latest connections failed. Plain TCP cannot tell a tool that, so its call does. */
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
