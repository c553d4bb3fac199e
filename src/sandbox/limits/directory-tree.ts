import { execFile } from 'node:child_process';
import { opendir } from 'node:fs/promises';
import { promisify } from 'node:util';
import { ignoreMissing } from '../../common/disk';
import { SYSTEM_PATH } from '../environments/processes';

// A tool can swap a directory for a link during a walk, or nest deeper than a path may be long.
// Node walks by path. The system's programs walk by descriptor, and so are safe from both.

const OPTIONS = { env: { PATH: SYSTEM_PATH, LC_ALL: 'C' }, maxBuffer: 64 * 1024 * 1024 };

interface Output {
  readonly stdout?: string;
  readonly stderr?: string;
}

const run = (program: string, ...args: string[]): Promise<Output> =>
  promisify(execFile)(program, args, OPTIONS);

/** The space that a directory takes, or `Infinity` where a part of it cannot be read. */
export async function sizeOf(directory: string): Promise<number> {
  if (await isEmpty(directory)) return 0;
  // du also fails when a file goes while it counts, and its total is good all the same.
  const { stdout, stderr } = await run('du', '-skxP', directory).catch((error: Output) => error);
  if (stderr?.includes('Permission denied')) return Infinity;
  const kibibytes = parseInt(stdout ?? '', 10);
  if (Number.isNaN(kibibytes)) throw new Error(`du gave no size for ${directory}: ${stderr}`);
  return kibibytes * 1024;
}

export async function empty(directory: string): Promise<void> {
  if (await isEmpty(directory)) return;
  const remove = (): Promise<Output> => run('find', directory, '-mindepth', '1', '-delete');
  await remove().catch(async () => {
    await run('chmod', '-R', 'u+rwX', directory);
    await remove();
  });
}

export async function giveTo(id: number, directory: string): Promise<void> {
  await run('chown', '-RhP', `${id}:${id}`, directory);
}

async function isEmpty(directory: string): Promise<boolean> {
  // One that cannot be opened is left to the programs, which say why.
  const entries = await opendir(directory)
    .catch(ignoreMissing)
    .catch(() => null);
  if (!entries) return entries === undefined;
  return (await entries.read().finally(() => entries.close())) === null;
}
