/* eslint-disable no-control-regex -- control characters are the subject */

/** Control sequences, strings such as a window title or a link, and the short escapes. */
const ESCAPE =
  /(?:\x1b\[|\x9b)[0-?]*[ -/]*[@-~]|(?:\x1b[\]PX^_]|[\x90\x98\x9d-\x9f])[^\x07\x1b\x90\x98\x9c-\x9f\n]*(?:\x07|\x1b\\|\x9c)|\x1b[ -/]*[0-~]/g;
/** Control characters except tab and line feed, line separators, and bidirectional marks. */
const CONTROL = /[^\P{Cc}\t\n]|[\u2028\u2029\u202a-\u202e\u2066-\u2069]/gu;

/** Removes escape sequences and control characters. */
export function plain(text: string): string {
  return text.replace(ESCAPE, '').replace(CONTROL, '');
}

/** The same on one line, so that it cannot forge a row. */
export function oneLine(text: string): string {
  return plain(text)
    .replace(/[\t\n]+/g, ' ')
    .trim();
}

/** JSON with those characters escaped rather than removed. */
export function safeJson(value: unknown, indent?: number): string {
  return JSON.stringify(value, undefined, indent).replace(
    CONTROL,
    (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`,
  );
}

export function indented(text: string, spaces: number): string {
  return plain(text)
    .trimEnd()
    .replace(/^(?=.)/gm, ' '.repeat(spaces));
}
