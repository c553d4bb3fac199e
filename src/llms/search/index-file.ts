import {
  appendFileSync,
  closeSync,
  fstatSync,
  mkdtempSync,
  openSync,
  readSync,
  rmSync,
  symlinkSync,
} from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { crc32 } from 'node:zlib';
import { Database } from 'node-sqlite3-wasm';

// An index file is an SQLite database followed by its CRC-32, and never changes once it has its name.
// SQLite ignores the extra bytes. By itself it would notice only some kinds of damage.
const CHECKSUM_BYTES = 4;
const CHUNK_BYTES = 1 << 18;
const PAGE_CACHE_KIB = 1024;

/** The checksum of all but the last `skipped` bytes, and those bytes. */
function scan(file: string, skipped: number): { checksum: Buffer; rest: Buffer } {
  const descriptor = openSync(file, 'r');
  try {
    const end = Math.max(0, fstatSync(descriptor).size - skipped);
    const chunk = Buffer.allocUnsafe(CHUNK_BYTES);
    let sum = 0;
    for (let at = 0; at < end; at += CHUNK_BYTES) {
      const length = readSync(descriptor, chunk, 0, Math.min(CHUNK_BYTES, end - at), at);
      sum = crc32(chunk.subarray(0, length), sum);
    }
    const checksum = Buffer.alloc(CHECKSUM_BYTES);
    // Inverted, so that four zero bytes do not pass for an empty file and its checksum.
    checksum.writeInt32BE(~sum);
    return { checksum, rest: chunk.subarray(0, readSync(descriptor, chunk, 0, skipped, end)) };
  } finally {
    closeSync(descriptor);
  }
}

export function appendChecksum(file: string): void {
  appendFileSync(file, scan(file, 0).checksum);
}

export function isIntact(file: string): boolean {
  try {
    const { checksum, rest } = scan(file, CHECKSUM_BYTES);
    return checksum.equals(rest);
  } catch {
    return false;
  }
}

/**
 * This build of SQLite locks a database, even for reading, by creating a directory beside it. That
 * would block other processes, survive a kill, and fail on a read-only disk. So the file is opened
 * through a private link, the lock on that link is taken permanently, and both are removed at once.
 */
export function openIndex(file: string): Database {
  try {
    return openThroughLink(file, dirname(file));
  } catch {
    return openThroughLink(file, tmpdir());
  }
}

function openThroughLink(file: string, parent: string): Database {
  const directory = mkdtempSync(join(parent, 'mcp-box-index-'));
  let database: Database | undefined;
  try {
    const link = join(directory, 'link');
    symlinkSync(file, link);
    database = new Database(link, { readOnly: true });
    database.exec(`
      PRAGMA locking_mode = EXCLUSIVE;
      PRAGMA cache_size = -${PAGE_CACHE_KIB};
      SELECT count(*) FROM sqlite_schema`);
    return database;
  } catch (error) {
    database?.close();
    throw error;
  } finally {
    rmSync(directory, { recursive: true, force: true });
  }
}
