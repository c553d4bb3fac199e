import { stat } from 'node:fs/promises';
import { join } from 'node:path';
import { readStart } from '../../../common/disk';
import { LoadError } from '../../sandbox.errors';

const HEAD_BYTES = 256;
export const JAVASCRIPT = /\.[cm]?js$/;
export const TYPESCRIPT = /(?<!\.d)\.([cm]?ts|tsx)$/;

/** A path of the installed directory, as a stdio command names it. */
export const inApp = (path: string): string => `$MCP_BOX_APP/${path}`;

/** The file of the command that `entry` names, or else of the one that npx would run. */
export function chooseBin(
  name: string,
  bins: Readonly<Record<string, string>>,
  entry?: string,
): string | undefined {
  const files = new Set(Object.values(bins));
  if (entry === undefined && files.size === 1) return [...files][0];
  const wanted = entry ?? name.replace(/^@[^/]+\//, '');
  return Object.hasOwn(bins, wanted) ? bins[wanted] : undefined;
}

/** Runs a script on the server's Node, with the options of its `#!` line. Anything else runs by itself. */
export async function commandFor(directory: string, file: string): Promise<string[]> {
  const path = join(directory, file);
  if (!path.startsWith(`${directory}/`) || !(await isFile(path)))
    throw new LoadError(`Its command is the file ${file}, which the package does not have.`);
  const [, options] = /^\uFEFF?#!.*?\bnode\b(.*)/.exec(await readStart(path, HEAD_BYTES)) ?? [];
  if (options === undefined && !JAVASCRIPT.test(file)) return [inApp(file)];
  return ['node', ...nodeOptionsIn(options?.split(/\s+/) ?? []), inApp(file)];
}

/** The options that this Node supports, except those that need a file or do not suit a worker. */
export function nodeOptionsIn(words: readonly string[]): string[] {
  return words.filter(
    (word) =>
      /^--(experimental-(?!loader)|no-|enable-|disable-warning=|conditions=|expose-gc)/.test(
        word,
      ) && process.allowedNodeEnvironmentFlags.has(word),
  );
}

export async function isFile(path: string): Promise<boolean> {
  return (await stat(path).catch(() => undefined))?.isFile() ?? false;
}
