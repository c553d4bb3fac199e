import { renameSync } from 'node:fs';
import { Database, SQLite3Error } from 'node-sqlite3-wasm';
import { errorCode } from '../../common/disk';
import { type Download, readVerifiedUtf8 } from '../web/download-cache';
import { writeEntries } from './entries';
import { writeFullText } from './full-text';
import { appendChecksum, isIntact } from './index-file';
import type { IndexSpec } from './index-directory';

export interface BuildRequest {
  readonly spec: IndexSpec;
  /** Where to write until the file is whole. */
  readonly draft: string;
}

export interface BuildReply {
  /** A download that is no longer what its version says. */
  readonly changed?: Download;
  readonly diskError?: string;
}

export class ChangedDownload extends Error {
  constructor(readonly download: Download) {
    super(`${download.url} has changed`);
  }
}

const PAGE_BYTES = 4096;
/** An index is under twice its text, unless the text was made to fill the disk. */
const maxIndexBytes = (textBytes: number): number => 32_000_000 + 8 * textBytes;

function read(download: Download): Buffer {
  const utf8 = readVerifiedUtf8(download);
  if (!utf8) throw new ChangedDownload(download);
  return utf8;
}

/** With no `file`, in memory. */
export function buildIndex({ kind, downloads }: IndexSpec, file?: string): Database {
  const maxBytes = maxIndexBytes(downloads.reduce((sum, { size }) => sum + size, 0));
  const database = new Database(file);
  try {
    // A failed build is thrown away, and the checksum shows what a power cut has lost.
    database.exec(`
      PRAGMA journal_mode = OFF;
      PRAGMA synchronous = OFF;
      PRAGMA max_page_count = ${Math.ceil(maxBytes / PAGE_BYTES)};
      BEGIN`);
    const [first] = downloads;
    if (kind === 'full' && first) writeFullText(database, read(first), first.url);
    else
      writeEntries(
        database,
        downloads.map((each) => ({ url: each.url, read: () => read(each).toString() })),
      );
    database.exec('COMMIT');
    return database;
  } catch (error) {
    database.close();
    // This is how SQLite reports max_page_count. A disk that is full gives an I/O error.
    const isTooLarge = error instanceof SQLite3Error && error.message.includes('disk is full');
    throw isTooLarge ? new Error(`its search index would be larger than ${maxBytes} bytes`) : error;
  }
}

export function buildIndexFile({ spec, draft }: BuildRequest): BuildReply {
  // Another process may have built it while this request waited.
  if (isIntact(spec.file)) return {};
  try {
    buildIndex(spec, draft).close();
    appendChecksum(draft);
    renameSync(draft, spec.file);
    return {};
  } catch (error) {
    if (error instanceof ChangedDownload) return { changed: error.download };
    if (!(error instanceof SQLite3Error) && !errorCode(error)) throw error;
    return { diskError: (error as Error).message };
  }
}
