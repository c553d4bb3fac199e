/** Values that differ in each run. In a guide, one of them stands for any of its kind. */
const VARYING = [
  /\d{4}-\d\d-\d\d[ T]\d\d:\d\d(?::\d\d)?/,
  /\d+\.\d+(?: ms|s)\b/,
  /\bkey_[0-9a-f]{16}\b/,
  // The id of a call.
  /\b\d[0-9a-z]{19}\b/,
];
const ANY_VARYING = new RegExp(`(${VARYING.map(({ source }) => source).join('|')})`);

/** On a terminal these lines are a spinner, which is gone when the command ends. */
const PROGRESS = /^(?:Installing|Loading|Calling|Waiting|Trying|Checking|Upgrading) .*…$/;

export const escapeRegExp = (text: string) => text.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&');

/** Without blank lines and the padding of columns, whose width depends on the values. */
function linesOf(text: string) {
  return text
    .split('\n')
    .map((line) => line.trim().replace(/\s+/g, ' '))
    .filter(Boolean);
}

/**
 * Compares what a guide shows with what was printed. "…" stands for any text within a line, and
 * on a line of its own for any lines. Where they match, maps each varying value to the real one.
 */
export function matchOutput(shown: string, printed: string): Map<string, string> | undefined {
  const values: string[] = [];
  const patternOf = (part: string, index: number) => {
    if (index % 2 === 0) return part.split('…').map(escapeRegExp).join('.*');
    values.push(part);
    return `(${VARYING.find((kind) => kind.test(part))!.source})`;
  };
  const pattern = linesOf(shown).map((line) =>
    line === '…' ? '(?:.*\n)*?' : `${line.split(ANY_VARYING).map(patternOf).join('')}\n`,
  );
  const lines = linesOf(printed).filter((line) => !PROGRESS.test(line));
  const match = new RegExp(`^${pattern.join('')}$`).exec(lines.map((line) => `${line}\n`).join(''));
  return match ? new Map(values.map((value, index) => [value, match[index + 1]!])) : undefined;
}
