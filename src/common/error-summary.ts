// The web console bundles this file, so it imports nothing.

const TRACEBACK = 'Traceback (most recent call last):';

/** The line that says what went wrong: the first, or in a Python traceback the exception. */
export function errorSummary(error: string): string {
  const lines = error.split('\n');
  const afterHeader = lines.slice(lines.lastIndexOf(TRACEBACK) + 1);
  // A syntax error has no header, and starts with its place.
  return afterHeader.find((line) => /^(?!File ".*", line \d+$)\S/.test(line)) ?? lines[0] ?? '';
}
