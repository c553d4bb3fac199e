import 'reflect-metadata';
import { readFile } from 'node:fs/promises';
import { resolve } from 'node:path';
import { Readable } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import { pipeline } from 'node:stream/promises';
import { followLinks, replaceFile } from '../common/disk';
import { loadSettings } from '../config/settings.module';
import { exportArchives, exportStore, importBackup } from '../storage/backup/backup';
import { type BackupItem, formatBackup, parseBackup } from '../storage/backup/backup-format';
import { openStore } from '../storage/open-store';
import type { Store } from '../storage/store';
import { STANDARD_STREAM, userPath } from './invocation';

export async function exportTo(file: string): Promise<void> {
  await withStore(async (store) => {
    const { items, hashes } = await exportStore(store);
    const archives = exportArchives(store, hashes, (hash) =>
      console.error(`Warning: the archive ${hash} is missing or damaged. Add its project again.`),
    );
    const lines = formatBackup(items, archives);
    if (file === STANDARD_STREAM)
      await pipeline(Readable.from(lines), process.stdout, { end: false });
    else await replaceFile(await followLinks(userPath(file)), lines);
    const entries = items.filter((item) => 'entry' in item).length;
    console.error(
      `Exported from ${store.description}. Uploads: ${entries}. Other records: ${items.length - entries + hashes.size}.`,
    );
  });
}

export async function importFrom(file: string, replace: boolean): Promise<void> {
  const items = await readBackup(file);
  await withStore(async (store) => {
    const { added, replaced, unchanged } = await importBackup(store, items, replace);
    console.error(
      `Imported into ${store.description}. Added: ${added}. Replaced: ${replaced}. Already there: ${unchanged}.`,
    );
    for (const problem of (await store.uploads.scan()).problems) console.error(problem);
  });
}

async function readBackup(file: string): Promise<BackupItem[]> {
  try {
    return parseBackup(
      await (file === STANDARD_STREAM ? buffer(process.stdin) : readFile(userPath(file))),
    );
  } catch (cause) {
    const name = file === STANDARD_STREAM ? 'the standard input' : file;
    throw new Error(`Cannot import ${name}: ${(cause as Error).message}.`, { cause });
  }
}

async function withStore(use: (store: Store) => Promise<void>): Promise<void> {
  const store = await openStore(await loadSettings(resolve('.env')));
  try {
    await use(store);
  } finally {
    await store.close();
  }
}
