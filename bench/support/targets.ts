import { median } from './statistics';

/** One thing that is measured once in each round. */
export interface Series {
  readonly label: string;
  readonly values: number[];
}

export function measuredOnce(value: number, label = ''): Series {
  return { label, values: [value] };
}

export type Bound = { readonly atLeast: number } | { readonly atMost: number };

export interface Comparison {
  readonly work: string;
  readonly unit: string;
  readonly ours: Series;
  /** Absent where the bound is on our figure itself. */
  readonly theirs?: Series;
  /** Absent where the figure is only reported. */
  readonly bound?: Bound;
}

export function best(all: readonly Series[], pick: 'highest' | 'lowest'): Series {
  const sorted = all.toSorted((a, b) => median(a.values) - median(b.values));
  const found = sorted.at(pick === 'highest' ? -1 : 0);
  if (!found) throw new Error('Nothing was measured');
  return found;
}

function figureOf({ ours, theirs }: Comparison): number {
  return median(ours.values) / (theirs ? median(theirs.values) : 1);
}

export function isMet(comparison: Comparison): boolean {
  const { bound } = comparison;
  if (!bound) return true;
  return 'atLeast' in bound
    ? figureOf(comparison) >= bound.atLeast
    : figureOf(comparison) <= bound.atMost;
}

/** Prints a Markdown table, and says whether all its targets are met. */
export function report(comparisons: readonly Comparison[]): boolean {
  const rows = comparisons.map((each) => {
    const { work, unit, ours, theirs, bound } = each;
    const suffix = theirs ? 'x' : ` ${unit}`;
    const target =
      bound && ('atLeast' in bound ? `at least ${bound.atLeast}` : `at most ${bound.atMost}`);
    return [
      work,
      describe(ours, unit),
      theirs ? describe(theirs, unit) : '',
      theirs ? `${figureOf(each).toFixed(2)}x` : '',
      target ? `${target}${suffix}: ${isMet(each) ? 'met' : '**missed**'}` : '',
    ];
  });
  const header = ['Work', 'MCP Box', 'Beside', 'Ratio', 'Target'];
  console.log(
    ['', ...[header, header.map(() => '---'), ...rows].map((row) => `| ${row.join(' | ')} |`)].join(
      '\n',
    ),
  );
  return comparisons.every(isMet);
}

/** The median, with the range of the rounds. */
export function describe({ label, values }: Series, unit: string): string {
  const shown = (value: number): number => Number(value.toPrecision(3));
  const range =
    values.length > 1 ? ` (${shown(Math.min(...values))}-${shown(Math.max(...values))})` : '';
  return `${shown(median(values))} ${unit}${range}${label && `; ${label}`}`;
}
