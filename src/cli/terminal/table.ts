import { oneLine } from './plain-text';
import { paint, type Style } from './style';

export type Cell = string | number | { readonly text: string; readonly style?: Style };

const GAP = '  ';
const MIN_LAST_COLUMN = 20;
const NO_WIDTH = /[\p{M}\p{Cf}]/u;
const DOUBLE_WIDTH =
  /[\u1100-\u115f\u2e80-\ua4cf\uac00-\ud7a3\uf900-\ufaff\uff01-\uff60\u{20000}-\u{3fffd}\p{Emoji_Presentation}]/u;

function widthOf(text: string): number {
  if (/^[ -~]*$/.test(text)) return text.length;
  let width = 0;
  for (const character of text)
    width += NO_WIDTH.test(character) ? 0 : DOUBLE_WIDTH.test(character) ? 2 : 1;
  return width;
}

function shortened(text: string, room: number): string {
  if (widthOf(text) <= room) return text;
  let kept = '';
  for (const character of text) {
    if (widthOf(kept + character) >= room) break;
    kept += character;
  }
  return `${kept}…`;
}

/** Aligned lines of harmless text. The last column is cut to fit `columns`. */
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
      cells.reduce((most, row) => Math.max(most, widthOf(row[index]?.text ?? '')), 0),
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
          if (width === undefined) return paint(style, shortened(text, room));
          return paint(style, text) + ' '.repeat(width - widthOf(text));
        })
        .join(GAP)
        .trimEnd(),
    )
    .join('\n');
}
