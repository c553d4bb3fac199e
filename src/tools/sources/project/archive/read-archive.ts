import { isUtf8 } from 'node:buffer';
import { Readable } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import { crc32, createGunzip } from 'node:zlib';
import { Parser, type ReadEntry } from 'tar';
import { type Entry, fromBufferPromise, getFileNameLowLevel } from 'yauzl';
import { archiveFormat } from '../../../../common/archive-format';
import {
  ArchiveError,
  cleanPath,
  type ListedFile,
  type ProjectLimits,
  quote,
  tooLarge,
} from './project-files';

export interface ArchiveEntry extends ListedFile {
  /** For a hard link: the earlier file whose content it has. */
  readonly sameAs?: string;
}

/** Called for each file and link in turn. The function that it may return is given the content. */
export type Visitor = (entry: ArchiveEntry) => ((content: Buffer) => void) | undefined;

const CHUNK_BYTES = 256 * 1024;
const TAR_HEADER_BYTES = 512;
const UTF8_NAME = 0x800;
const [FILE_TYPE, SYMBOLIC_LINK, DIRECTORY] = [0o170000, 0o120000, 0o040000];
/** For the headers and the padding of a file in a tar. */
export const BYTES_PER_ENTRY = 2048;
/** An archive may hold this many times the limits, since much of it may be left out. */
export const UNFILTERED_FACTOR = 20;

/** Reads a zip, a tar or a tar.gz. Directories, devices and pipes are passed over. */
export async function readArchive(
  bytes: Buffer,
  limits: ProjectLimits,
  visit: Visitor,
): Promise<void> {
  const format = archiveFormat(bytes);
  if (!format) throw new ArchiveError('This is not a zip, tar or tar.gz archive.');
  try {
    if (format === 'zip') await readZip(bytes, visit);
    else await readTar(tarChunks(bytes, format === 'tar.gz', limits), visit);
  } catch (error) {
    if (error instanceof ArchiveError) throw error;
    const reason = (error as Error).message.replace(/^TAR_\w+: /, '');
    throw new ArchiveError(`The ${format} archive is damaged or incomplete (${reason}).`);
  }
}

async function readZip(bytes: Buffer, visit: Visitor): Promise<void> {
  const zip = await fromBufferPromise(bytes, { decodeStrings: false });
  for await (const entry of zip.eachEntry()) {
    const name = zipName(entry);
    const path = cleanPath(name);
    const mode = entry.externalFileAttributes >>> 16;
    if (!path || name.endsWith('/') || (mode & FILE_TYPE) === DIRECTORY) continue;
    if (entry.isEncrypted()) throw new ArchiveError('The zip has a password. Make one without.');
    const type = (mode & FILE_TYPE) === SYMBOLIC_LINK ? 'link' : fileType(mode);
    // yauzl fails as soon as there is more than the declared size.
    const take = visit({ path, type, size: entry.uncompressedSize });
    if (!take) continue;
    const content = await buffer(await zip.openReadStreamPromise(entry));
    if (crc32(content) !== entry.crc32) throw new Error(`wrong checksum of ${quote(path)}`);
    take(content);
  }
}

/** macOS and Info-ZIP write UTF-8 without saying so. */
function zipName({ generalPurposeBitFlag, fileNameRaw, extraFields }: Entry): string {
  const flags = generalPurposeBitFlag | (isUtf8(fileNameRaw) ? UTF8_NAME : 0);
  return getFileNameLowLevel(flags, fileNameRaw, extraFields, false);
}

/** tar's parser would inflate on this thread, and with no bound on the size. */
async function* tarChunks(
  bytes: Buffer,
  isCompressed: boolean,
  limits: ProjectLimits,
): AsyncIterable<Buffer> {
  const chunks: AsyncIterable<Buffer> = isCompressed
    ? createGunzip({ chunkSize: CHUNK_BYTES }).end(bytes)
    : Readable.from(bytes);
  let size = 0;
  for await (const chunk of chunks) {
    if (size === 0 && chunk.length >= TAR_HEADER_BYTES && archiveFormat(chunk) !== 'tar')
      throw new ArchiveError('This gzip file holds no tar archive. Make one with tar -czf.');
    size += chunk.length;
    if (size > (limits.bytes + limits.files * BYTES_PER_ENTRY) * UNFILTERED_FACTOR)
      throw tooLarge(limits);
    yield chunk;
  }
}

async function readTar(chunks: AsyncIterable<Buffer>, visit: Visitor): Promise<void> {
  // The parser does all its work within `write`, so what a listener throws comes out of that.
  const parser = new Parser({ strict: true, zstd: false });
  parser.on('entry', (entry: ReadEntry) => {
    const listed = tarEntry(entry);
    const take = listed && visit(listed);
    const parts: Buffer[] = listed?.type === 'link' ? [Buffer.from(entry.linkpath ?? '')] : [];
    if (take)
      entry.on('end', () => take(Buffer.concat(parts))).on('data', (part) => parts.push(part));
    entry.resume();
  });
  parser.on('ignoredEntry', ({ type }: ReadEntry) => {
    if (type === 'SparseFile') throw new ArchiveError('Make the archive without tar --sparse.');
  });
  let hasEnded = false;
  parser.on('eof', () => (hasEnded = true));
  for await (const chunk of chunks) if (!hasEnded) parser.write(chunk);
  if (!hasEnded) throw new Error('it ends too soon');
}

function tarEntry({
  path: name,
  type,
  mode = 0,
  size,
  linkpath = '',
}: ReadEntry): ArchiveEntry | undefined {
  const path = cleanPath(name);
  if (!path) return undefined;
  if (type === 'SymbolicLink') return { path, type: 'link', size: Buffer.byteLength(linkpath) };
  if (type === 'Link') return { path, type: fileType(mode), size, sameAs: cleanPath(linkpath) };
  return type.endsWith('File') ? { path, type: fileType(mode), size } : undefined;
}

export function fileType(mode: number): 'file' | 'executable' {
  return mode & 0o100 ? 'executable' : 'file';
}
