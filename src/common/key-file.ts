import { randomBytes } from 'node:crypto';
import { link, mkdir, readFile, rm, writeFile } from 'node:fs/promises';
import { dirname } from 'node:path';
import { errorCode, ignoreMissing, syncDirectory } from './disk';

export async function readKeyFile(file: string): Promise<string | undefined> {
  return (await readFile(file, 'utf8').catch(ignoreMissing))?.trim();
}

/** False if another process created the file first. A hard link is atomic and never overwrites. */
export async function createKeyFile(file: string, key: string): Promise<boolean> {
  const draft = `${file}.${randomBytes(6).toString('hex')}`;
  await mkdir(dirname(file), { recursive: true, mode: 0o700 });
  try {
    await writeFile(draft, `${key}\n`, { mode: 0o600, flush: true });
    await link(draft, file);
    await syncDirectory(dirname(file));
    return true;
  } catch (error) {
    if (errorCode(error) === 'EEXIST') return false;
    throw error;
  } finally {
    await rm(draft, { force: true });
  }
}
