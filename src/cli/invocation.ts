import { readFileSync } from 'node:fs';
import { resolve } from 'node:path';

/** The user's working directory. `npm run box` sets it, since npm runs scripts in the checkout. */
const npmStartedIn = process.env.MCP_BOX_STARTED_IN;

export const STANDARD_STREAM = '-';

/** What the user types to run us, for a hint that can be pasted. */
export const SELF = npmStartedIn && isInCheckout(npmStartedIn) ? 'npm run -s box --' : 'mcp-box';

/** From anywhere else, only an alias would have led here. */
function isInCheckout(directory: string): boolean {
  return `${directory}/`.startsWith(`${process.cwd()}/`);
}

export function userPath(path: string): string {
  return resolve(npmStartedIn ?? '', path);
}

const READ_PROBLEMS: Record<string, string> = {
  ENOENT: 'there is no such file',
  EISDIR: 'it is a directory',
  EACCES: 'this user may not read it',
};

/** The bytes of a file that the user named, or of the standard input. */
export async function readInput(file: string): Promise<Buffer> {
  if (file === STANDARD_STREAM) return Buffer.concat(await process.stdin.toArray());
  try {
    return readFileSync(userPath(file));
  } catch (cause) {
    throw cannotRead(file, cause);
  }
}

export function cannotRead(file: string, cause: unknown): Error {
  const { code = '', message } = cause as NodeJS.ErrnoException;
  return new Error(`Cannot read ${userPath(file)}: ${READ_PROBLEMS[code] ?? message}.`, { cause });
}
