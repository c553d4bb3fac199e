import type { Series } from './targets';

/** Measurements that take turns, so that a drift in the machine's speed favours none of them. */
export class Rounds {
  private readonly entries: { series: Series; measure: () => Promise<number> }[] = [];

  /** The series is filled by `run`. */
  add(label: string, measure: () => Promise<number>): Series {
    const series = { label, values: [] };
    this.entries.push({ series, measure });
    return series;
  }

  /** A first round warms up, and does not count. The order reverses from round to round. */
  async run(rounds: number): Promise<void> {
    for (let round = 0; round <= rounds; round++) {
      console.error(round === 0 ? 'Warming up' : `Round ${round} of ${rounds}`);
      for (const { series, measure } of round % 2 ? this.entries.toReversed() : this.entries) {
        const value = await measure();
        if (round > 0) series.values.push(value);
      }
    }
  }
}
