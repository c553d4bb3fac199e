export const UTF8_REMEDY =
  'To store any text, move to a UTF8 database with "mcp-box export" and "mcp-box import".';

/** SQL_ASCII converts nothing, so it keeps UTF-8 as it comes. */
export function holdsAnyText(encoding: string): boolean {
  return encoding === 'UTF8' || encoding === 'SQL_ASCII';
}

/** Writes the characters that the database's encoding may lack as JSON's `\uXXXX` escapes. */
export function escapeFor(encoding: string, text: string): string {
  if (holdsAnyText(encoding)) return text;
  return text.replace(
    encoding === 'LATIN1' ? /[\u0100-\uffff]/g : /[\u0080-\uffff]/g,
    (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`,
  );
}
