import { randomUUID } from 'node:crypto';
import { statSync } from 'node:fs';
import {
  mkdir,
  open,
  readdir,
  readlink,
  realpath,
  rename,
  rm,
  stat,
  writeFile,
} from 'node:fs/promises';
import { dirname, join, resolve } from 'node:path';

const DRAFT = /\.[\da-f-]{36}\.draft$/;
const ABANDONED_DRAFT_MS = 60_000;

export function errorCode(error: unknown): string | undefined {
  return (error as NodeJS.ErrnoException | undefined)?.code;
}

/** For `catch`: turns "no such file" into undefined. */
export function ignoreMissing(error: unknown): undefined {
  if (errorCode(error) !== 'ENOENT') throw error;
}

/** The start of a text file, which may be of any size. */
export async function readStart(path: string, maxBytes: number): Promise<string> {
  const file = await open(path);
  try {
    const size = Math.min((await file.stat()).size, maxBytes);
    const { buffer, bytesRead } = await file.read(Buffer.alloc(size));
    return buffer.toString('utf8', 0, bytesRead);
  } finally {
    await file.close();
  }
}

/** A text that changes whenever the file is written, replaced, removed or made unreadable. */
export function versionOf(path: string): string {
  try {
    const { ino, size, mtimeNs, ctimeNs } = statSync(path, { bigint: true });
    return `${ino} ${size} ${mtimeNs} ${ctimeNs}`;
  } catch (error) {
    return String(errorCode(error));
  }
}

/** Like `realpath`, but the file at the end of the links need not exist yet. */
export async function followLinks(path: string): Promise<string> {
  const real = await realpath(path).catch(ignoreMissing);
  if (real !== undefined) return real;
  const link = await readlink(path).catch(() => undefined);
  return link === undefined ? path : followLinks(resolve(await realpath(dirname(path)), link));
}

/** A new or renamed file outlasts a power cut only once its directory is on disk too. */
export async function syncDirectory(path: string): Promise<void> {
  const directory = await open(path, 'r');
  try {
    await directory.sync();
  } catch (error) {
    // Some network and virtual-machine file systems have no such operation.
    if (!['EINVAL', 'ENOTSUP'].includes(errorCode(error) ?? '')) throw error;
  } finally {
    await directory.close();
  }
}

export async function makeDirectory(path: string): Promise<void> {
  const firstMade = await mkdir(path, { recursive: true });
  if (firstMade === undefined) return;
  for (let made = path; made.length >= firstMade.length; made = dirname(made)) {
    await syncDirectory(dirname(made));
  }
}

/** Writes a private file atomically and durably. */
export async function replaceFile(
  path: string,
  contents: string | Uint8Array | AsyncIterable<string | Uint8Array>,
): Promise<void> {
  const draft = `${path}.${randomUUID()}.draft`;
  try {
    await writeFile(draft, contents, { mode: 0o600, flag: 'wx', flush: true });
    await rename(draft, path);
  } finally {
    await rm(draft, { force: true });
  }
  await syncDirectory(dirname(path));
}

/** Deletes what processes that were killed inside `replaceFile` have left. Never rejects. */
export async function removeAbandonedDrafts(
  directory: string,
  minAgeMs = ABANDONED_DRAFT_MS,
): Promise<void> {
  const drafts = (await readdir(directory).catch(() => [])).filter((name) => DRAFT.test(name));
  await Promise.allSettled(
    drafts.map(async (name) => {
      const path = join(directory, name);
      if (Date.now() - (await stat(path)).mtimeMs > minAgeMs) await rm(path);
    }),
  );
}
