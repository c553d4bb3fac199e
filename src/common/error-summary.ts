// The web console bundles this file, so it imports nothing.

/** Where the final exception of a Python traceback starts, or 0 in any other text. */
export function startOfException(text: string): number {
  // A syntax error has no header, so its one frame is at the start.
  const frame = Math.max(text.lastIndexOf('\n  File "'), text.startsWith('File "') ? 0 : -1);
  const line = frame < 0 ? -1 : text.slice(frame).search(/\n\S/);
  return line < 0 ? 0 : frame + line + 1;
}

/** The line that says what went wrong: the first, or in a Python traceback the exception. */
export function errorSummary(error: string): string {
  return error.slice(startOfException(error)).split('\n', 1)[0] ?? '';
}
