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
  // du also fails if a file is deleted while it runs, but its total is still usable.
  const { stdout, stderr } = await run('du', '-skxP', directory).catch((error: Output) => error);
  if (stderr?.includes('Permission denied')) return Infinity;
  const kibibytes = parseInt(stdout ?? '', 10);
  if (!Number.isNaN(kibibytes)) return kibibytes * 1024;
  // Another server may have moved it away just now.
  if (stderr?.includes('No such file')) return 0;
  throw new Error(`du gave no size for ${directory}: ${stderr}`);
}

export async function changeOwner(directory: string, owner: number): Promise<void> {
  await run('chown', '-RhP', `${owner}:${owner}`, directory);
}

/** Goes by the time of the last change of status, which a tool cannot set. */
export async function hasFileChangedAfter(directory: string, time: number): Promise<boolean> {
  // Only GNU find takes a fraction of a second.
  const length = process.platform === 'linux' ? 23 : 19;
  const date = `${new Date(time).toISOString().slice(0, length).replace('T', ' ')} UTC`;
  const test = ['!', '-type', 'd', '-newerct', date, '-print', '-quit'];
  const { stdout } = await run('find', directory, ...test).catch((error: Output) => error);
  return Boolean(stdout);
}

/** Another server may be deleting it at the same time. */
export async function deleteTree(directory: string): Promise<void> {
  await run('rm', '-rf', directory).catch(async () => {
    await run('chmod', '-R', 'u+rwX', directory).catch(() => undefined);
    await run('rm', '-rf', directory);
  });
}

export async function empty(directory: string): Promise<void> {
  if (await isEmpty(directory)) return;
  const remove = (): Promise<Output> => run('find', directory, '-mindepth', '1', '-delete');
  await remove().catch(async () => {
    await run('chmod', '-R', 'u+rwX', directory);
    await remove();
  });
}

async function isEmpty(directory: string): Promise<boolean> {
  // One that cannot be opened is left to the programs, which say why.
  const entries = await opendir(directory)
    .catch(ignoreMissing)
    .catch(() => null);
  if (!entries) return entries === undefined;
  return (await entries.read().finally(() => entries.close())) === null;
}
