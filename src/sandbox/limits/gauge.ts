import { SerialTask } from '../../common/serial-task';

const SHORTEST_REST_MS = 1000;
/** Measuring takes at most about a twentieth of the time, however many files there are. */
const REST_FACTOR = 20;

/** The last known size of a disk, kept up to date behind the calls that may change it. */
export class Gauge {
  /** Absent until the first measurement. */
  bytes?: number;
  private restUntil = 0;
  private isPlanned = false;
  private readonly measuring = new SerialTask(async () => {
    const start = performance.now();
    this.restUntil = start + SHORTEST_REST_MS;
    this.bytes = await this.measure();
    this.restUntil = Math.max(this.restUntil, start + REST_FACTOR * (performance.now() - start));
  });

  /** `measure` never rejects. */
  constructor(private readonly measure: () => Promise<number>) {}

  async read(): Promise<number> {
    await this.measuring.run();
    return this.bytes as number;
  }

  /** Plans a measurement, for as soon as the last one has been rested from. */
  markStale(): void {
    if (this.isPlanned) return;
    this.isPlanned = true;
    setTimeout(this.readAsPlanned, Math.max(0, this.restUntil - performance.now())).unref();
  }

  private readonly readAsPlanned = (): void => {
    this.isPlanned = false;
    void this.read();
  };
}
