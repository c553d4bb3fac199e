// The web console bundles this file, so it imports nothing.

const TRACEBACK = 'Traceback (most recent call last):';

/** The line that says what went wrong: the first, or in a Python traceback the exception. */
export function errorSummary(error: string): string {
  const lines = error.split('\n');
  const afterHeader = lines.slice(lines.lastIndexOf(TRACEBACK) + 1);
  return afterHeader.find((line) => /^\S/.test(line)) ?? lines[0] ?? '';
}
