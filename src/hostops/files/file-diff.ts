import { isUtf8 } from 'node:buffer';
import { createTwoFilesPatch } from 'diff';
import { HeadAndTail } from '../commands/head-and-tail';

/** A larger file is written with no diff. */
export const MAX_DIFFED_BYTES = 1 << 20;
/** Past this many changed lines a diff takes long to find, and would be cut anyway. */
const MAX_CHANGED_LINES = 2000;

export function isText(bytes: Buffer): boolean {
  return isUtf8(bytes) && !bytes.includes(0);
}

/** A unified diff of at most about `limit` bytes, or a sentence that says why there is none. */
export function fileDiff(path: string, before: Buffer, after: Buffer, limit: number): string {
  if (Math.max(before.length, after.length) > MAX_DIFFED_BYTES) return 'Too large for a diff.';
  if (before.equals(after)) return '';
  if (!isText(before) || !isText(after)) return 'Binary content differs.';

  const options = { context: 3, maxEditLength: MAX_CHANGED_LINES };
  const texts = [before.toString(), after.toString()] as const;
  const patch = createTwoFilesPatch(path, path, ...texts, undefined, undefined, options);
  if (patch === undefined) return `More than ${MAX_CHANGED_LINES} lines changed.`;
  const kept = new HeadAndTail(limit);
  kept.push(Buffer.from(patch.slice(patch.indexOf('\n--- ') + 1)));
  return kept.read().text;
}
