import 'reflect-metadata';
import { createReadStream, existsSync } from 'node:fs';
import { dirname } from 'node:path';
import { Readable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import { followLinks, replaceFile } from '../../common/disk';
import { decodeBytes } from '../../common/text';
import type { Settings } from '../../config/settings';
import { BackupSecrets } from '../../secrets/encryption/backup-secrets';
import { encryptionWarnings } from '../../secrets/encryption/encryption-records';
import { Keyring } from '../../secrets/encryption/keyring';
import {
  exportArchives,
  exportStore,
  importBackup,
  type ImportOptions,
  type ImportReport,
} from '../../storage/backup/backup';
import { formatBackup, parseBackup } from '../../storage/backup/backup-format';
import type { Store } from '../../storage/store';
import { DataClearsRepository } from '../../storage/uploads/data-clears.repository';
import { UsageError } from '../errors';
import { readInput, STANDARD_STREAM, userPath } from '../invocation';
import { oneLine } from '../terminal/plain-text';
import { serverSettings, withStore } from '../with-store';
import { FullExport } from './full-export';
import { FullImport } from './full-import';

const GZIP_MAGIC = Buffer.from([0x1f, 0x8b]);
/** A plain backup is read into memory. */
const MAX_PLAIN_BYTES = 2 ** 31;

export interface ExportOptions {
  readonly full?: boolean;
  readonly withKeys?: boolean;
}

export interface ImportFlags {
  readonly replace: boolean;
  readonly oldKeyFile?: string;
}

export async function exportTo(file: string, options: ExportOptions): Promise<void> {
  const { withKeys = false } = options;
  if (withKeys && !options.full) throw new UsageError('--with-keys needs --full.');
  if (options.full && file === STANDARD_STREAM && process.stdout.isTTY)
    throw new UsageError('A full backup is not text. Name a file, or redirect the output.');
  if (file !== STANDARD_STREAM && !existsSync(dirname(userPath(file))))
    throw new Error(`Cannot write ${file}: its directory does not exist.`);
  const settings = await serverSettings();
  await withStore(settings, async (store) => {
    const { items, hashes } = await exportStore(store);
    const full = options.full
      ? new FullExport(settings, withKeys, await new DataClearsRepository(store).latest())
      : undefined;
    const archives = exportArchives(store, hashes, (hash) => {
      console.error(`Warning: the archive ${hash} is missing or damaged. Add its project again.`);
      full?.leftOut.push(`the project ${hash}, as it is missing or damaged`);
    });
    const contents = full?.stream(items, archives) ?? Readable.from(formatBackup(items, archives));
    if (file === STANDARD_STREAM) await pipeline(contents, process.stdout, { end: false });
    else await replaceFile(await followLinks(userPath(file)), contents);

    const entries = items.filter((item) => 'entry' in item).length;
    console.error(
      `Exported from ${store.description}. Uploads: ${entries}. Other records: ${items.length - entries + hashes.size}.`,
    );
    if (!full) return;
    console.error(`/data directories: ${full.disks}.`);
    for (const what of full.leftOut) console.error(`Left out: ${oneLine(what)}.`);
    if (withKeys) console.error('The backup holds the keys, so keep it private.');
  });
}

export async function importFrom(file: string, flags: ImportFlags): Promise<void> {
  const { replace, oldKeyFile } = flags;
  if (file === STANDARD_STREAM && oldKeyFile === STANDARD_STREAM)
    throw new UsageError('Only one of the backup and the key can come from the standard input.');
  const keys = oldKeyFile ? [decodeBytes(await readInput(oldKeyFile)).trim()] : [];
  const settings = await serverSettings();
  const refuse = (cause: Error): never => {
    const name = file === STANDARD_STREAM ? 'the standard input' : file;
    throw new Error(`Cannot import ${name}: ${cause.message}.`, { cause });
  };

  const source = file === STANDARD_STREAM ? process.stdin : createReadStream(userPath(file));
  const { start, input } = await peek(source, GZIP_MAGIC.length).catch(refuse);
  if (!start.equals(GZIP_MAGIC)) {
    const items = await readPlain(input).then(parseBackup).catch(refuse);
    return importInto(settings, replace, keys, (store, options) =>
      importBackup(store, items, options),
    );
  }
  const full = new FullImport(settings);
  try {
    await full.read(input).catch(refuse);
    if (full.encryptionKey) keys.push(full.encryptionKey);
    await importInto(settings, replace, keys, (store, options) => full.restore(store, options));
    for (const note of full.notes) console.error(oneLine(note));
  } finally {
    await full.close();
  }
}

function importInto(
  settings: Settings,
  replace: boolean,
  keys: readonly string[],
  restore: (store: Store, options: ImportOptions) => Promise<ImportReport>,
): Promise<void> {
  return withStore(settings, async (store) => {
    const keyring = new Keyring(settings);
    const secrets = new BackupSecrets(store, keyring, keys);
    const { added, replaced, unchanged } = await restore(store, {
      replace,
      adaptRecords: (records, tx) => secrets.adapt(records, tx),
    });
    console.error(
      `Imported into ${store.description}. Added: ${added}. Replaced: ${replaced}. Already there: ${unchanged}.`,
    );
    for (const problem of (await store.uploads.scan()).problems) console.error(problem);
    for (const warning of await encryptionWarnings(store, keyring)) console.error(warning);
  });
}

/** The first bytes of a stream, and a stream that still has them. */
async function peek(source: Readable, count: number): Promise<{ start: Buffer; input: Readable }> {
  const chunks = source[Symbol.asyncIterator]() as AsyncIterableIterator<Buffer>;
  let head = Buffer.alloc(0);
  while (head.length < count) {
    const next = await chunks.next();
    if (next.done) break;
    head = Buffer.concat([head, next.value]);
  }
  async function* whole(): AsyncIterable<Buffer> {
    yield head;
    yield* chunks;
  }
  return { start: head.subarray(0, count), input: Readable.from(whole()) };
}

async function readPlain(input: AsyncIterable<Buffer>): Promise<Buffer> {
  const chunks = [];
  let size = 0;
  for await (const chunk of input) {
    if ((size += chunk.length) > MAX_PLAIN_BYTES)
      throw new Error('it is over 2 GiB. Export it with --full, which has no such limit');
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}
