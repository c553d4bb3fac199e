import truncate from 'cli-truncate';
import stringWidth from 'string-width';
import { oneLine } from './plain-text';
import { paint, type Style } from './style';

export type Cell = string | number | { readonly text: string; readonly style?: Style };

const GAP = '  ';
const MIN_LAST_COLUMN = 20;

/** Aligned lines of sanitised text. The last column is truncated to fit `columns`. */
export function table(rows: readonly (readonly Cell[])[], columns = Infinity): string {
  const cells = rows.map((row) =>
    row.map((cell) =>
      typeof cell === 'object'
        ? { ...cell, text: oneLine(cell.text) }
        : { text: oneLine(String(cell)), style: undefined },
    ),
  );
  const widths = (cells[0] ?? [])
    .slice(0, -1)
    .map((_cell, index) =>
      cells.reduce((most, row) => Math.max(most, stringWidth(row[index]?.text ?? '')), 0),
    );
  const room = Math.max(
    MIN_LAST_COLUMN,
    widths.reduce((left, width) => left - width - GAP.length, columns),
  );
  return cells
    .map((row) =>
      row
        .map(({ text, style }, index) => {
          const width = widths[index];
          if (width === undefined) return paint(style, truncate(text, room));
          return paint(style, text) + ' '.repeat(width - stringWidth(text));
        })
        .join(GAP)
        .trimEnd(),
    )
    .join('\n');
}
