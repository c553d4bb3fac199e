import type { Form } from '../support/mcp-client';
import { median } from '../support/statistics';

export const CONNECTIONS = 16;
const MIN_THROUGHPUT_RATIO = 3;
const MAX_LATENCY_RATIO = 0.5;

/** One server in one form, with a figure from each round. */
export interface Series {
  readonly server: string;
  readonly form: Form;
  readonly callsPerSecond: number[];
  readonly p50Ms: number[];
}

/** A Markdown table of medians, each with the range of its rounds. */
export function table(all: readonly Series[]): string {
  const header = ['Server', 'Form', `Calls/s, ${CONNECTIONS} connections`, 'p50 ms, 1 connection'];
  const rows = all.map((series) => [
    series.server,
    series.form,
    withRange(series.callsPerSecond, 0),
    withRange(series.p50Ms, 3),
  ]);
  const widths = header.map((title, column) =>
    Math.max(title.length, ...rows.map((row) => row[column]?.length ?? 0)),
  );
  return [header, widths.map((width) => '-'.repeat(width)), ...rows]
    .map((row) => `| ${row.map((cell, column) => cell.padEnd(widths[column] ?? 0)).join(' | ')} |`)
    .join('\n');
}

/** Sets the Box's best form against the best of any peer in any form, for each figure. */
export function verdict(all: readonly Series[], box: string): { text: string; met: boolean } {
  const compare = (
    figure: 'callsPerSecond' | 'p50Ms',
    pick: (...values: number[]) => number,
  ): { ratio: number; text: string } => {
    const best = (candidates: Series[]): { value: number; label: string } => {
      const value = pick(...candidates.map((series) => median(series[figure])));
      const winner = candidates.find((series) => median(series[figure]) === value);
      return { value, label: `${winner?.server}, ${winner?.form}` };
    };
    const ours = best(all.filter(({ server }) => server === box));
    const theirs = best(all.filter(({ server }) => server !== box));
    const ratio = ours.value / theirs.value;
    return { ratio, text: `${ratio.toFixed(2)}x (${ours.label} against ${theirs.label})` };
  };

  const throughput = compare('callsPerSecond', Math.max);
  const latency = compare('p50Ms', Math.min);
  const fastEnough = throughput.ratio >= MIN_THROUGHPUT_RATIO;
  const quickEnough = latency.ratio <= MAX_LATENCY_RATIO;
  const outcome = (met: boolean): string => (met ? 'met' : 'MISSED');
  return {
    met: fastEnough && quickEnough,
    text: [
      `Calls/s: ${throughput.text}. At least ${MIN_THROUGHPUT_RATIO}x: ${outcome(fastEnough)}`,
      `p50:     ${latency.text}. At most ${MAX_LATENCY_RATIO}x: ${outcome(quickEnough)}`,
    ].join('\n'),
  };
}

function withRange(values: readonly number[], digits: number): string {
  const [low, high] = [Math.min(...values), Math.max(...values)].map((v) => v.toFixed(digits));
  return `${median(values).toFixed(digits)} (${low}-${high})`;
}
