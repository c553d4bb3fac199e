import { isUtf8 } from 'node:buffer';
import { createHash, type Hash, randomUUID } from 'node:crypto';
import { closeSync, createWriteStream, fstatSync, openSync, readFileSync, readSync } from 'node:fs';
import { mkdir, readdir, rename, rm, stat, utimes, writeFile } from 'node:fs/promises';
import { basename, join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { pipeline } from 'node:stream/promises';
import { LRUCache } from 'lru-cache';
import { attempt } from '../../common/attempt';
import { errorCode, ignoreMissing } from '../../common/disk';
import { MINUTE_MS } from '../../common/durations';
import { sha256 } from '../../common/sha256';
import { decodeBytes } from '../../common/text';

/** A cache file is this as one line of JSON, and then the body. */
interface DownloadHeader {
  /** After redirects. */
  readonly url: string;
  readonly contentType: string;
  readonly etag?: string;
  readonly lastModified?: string;
  /** A hash of the content, so that what is derived from it can be kept under it. */
  readonly version: string;
}

export interface Download extends DownloadHeader {
  readonly file: string;
  /** Only where the file could not be written. In shared memory, so threads get it with no copy. */
  readonly body?: Uint8Array;
  readonly size: number;
  /** The first bytes of the body. */
  readonly start: string;
  /** When it was last downloaded or revalidated. */
  readonly checkedAt: number;
  /** Where the site is down, a sentence that says that this is an older copy. */
  readonly staleNote?: string;
}

export function isHtml({ contentType, start }: Pick<Download, 'contentType' | 'start'>): boolean {
  if (/^\s*(<!--[^]*?-->\s*)?<(!doctype\s+html|html)\b/i.test(start)) return true;
  // Some servers call every file HTML, markdown too.
  return /html/i.test(contentType) && (start === '' || /^\s*</.test(start));
}

type Unversioned = Omit<DownloadHeader, 'version'>;

const VERSION_LENGTH = 64;

/** Links resolve against the URL, and the type names the charset, so both count as content. */
function startVersion({ url, contentType }: Unversioned): Hash {
  return createHash('sha256').update(JSON.stringify([url, contentType]));
}

function charsetOf(download: Download): string | undefined {
  const meta = isHtml(download) ? download.start : '';
  return /charset=["']?([\w-]+)/i.exec(`${download.contentType} ${meta}`)?.[1];
}

function textOf(download: Download, body: Buffer): string {
  return decodeBytes(body, charsetOf(download)).replace(/\r\n?/g, '\n');
}

/** Most bodies need no conversion, which would hold a large one in memory three times. */
function utf8Of(download: Download, body: Buffer): Buffer {
  const isDeclaredOther = !/^utf-?8$/i.test(charsetOf(download) ?? 'utf-8');
  const hasBomOrIsUtf16 = /^(\uFEFF|[^]?\0)/.test(body.toString('utf8', 0, 4));
  const isReady = !isDeclaredOther && !hasBomOrIsUtf16 && !body.includes('\r') && isUtf8(body);
  return isReady ? body : Buffer.from(textOf(download, body));
}

function bodyOf({ file, body }: Download): Buffer {
  if (body) return Buffer.from(body.buffer);
  const contents = readFileSync(file);
  return contents.subarray(contents.indexOf('\n') + 1);
}

/** The body as text, with no byte-order mark and with LF line ends. */
export function readText(download: Download): string {
  return textOf(download, bodyOf(download));
}

/** That text in UTF-8, or undefined if the file has since been replaced, removed or damaged. */
export function readVerifiedUtf8(download: Download): Buffer | undefined {
  const body = attempt(() => bodyOf(download));
  if (!body) return undefined;
  const { version, size } = download;
  // Release 4a0ec65 wrote a random id as the version.
  const isSame =
    version.length === VERSION_LENGTH
      ? startVersion(download).update(body).digest('hex') === version
      : body.length === size;
  return isSame ? utf8Of(download, body) : undefined;
}

/** A path that no site has. A site that answers it answers every path. */
export function missingFileBeside(url: string): string {
  return new URL('no-such-file-7f3a9c1e.txt', url).href;
}

export function stubMessage(url: string): string {
  return `${url} is an SPA stub: the site answers every path with the same HTML shell.`;
}

const HEADER_BYTES = 16_384;
const START_BYTES = 2048;
/** Longer than any download, so a draft this old was left by a process that died. */
const ABANDONED_MS = 3_600_000;

/** A recursive `mkdir` reports a full or read-only disk as ENOENT. */
export function isUnwritable(error: unknown): boolean {
  return ['ENOSPC', 'EDQUOT', 'EROFS', 'EACCES', 'EPERM', 'ENOENT'].includes(
    errorCode(error) ?? '',
  );
}

/** One file for each URL, whose modification time is when it was last revalidated. */
export class DownloadCache {
  private readonly unsaved: LRUCache<string, Download>;

  constructor(
    private readonly directory: string,
    private readonly maxBytes: number,
    maxMemoryBytes: number,
  ) {
    this.unsaved = new LRUCache({
      maxSize: maxMemoryBytes,
      sizeCalculation: ({ size }) => size + START_BYTES,
      ttl: 30 * MINUTE_MS,
      ttlAutopurge: true,
    });
  }

  /** A damaged file counts as missing. */
  find(url: string): Download | undefined {
    return this.findByName(basename(this.fileFor(url)));
  }

  findByName(name: string): Download | undefined {
    const file = join(this.directory, name);
    const unsaved = this.unsaved.get(file);
    if (unsaved) return unsaved;
    let descriptor: number | undefined;
    try {
      descriptor = openSync(file, 'r');
      const head = Buffer.allocUnsafe(HEADER_BYTES + START_BYTES);
      const bytesRead = readSync(descriptor, head);
      const { size, mtimeMs } = fstatSync(descriptor);
      const bodyAt = head.subarray(0, bytesRead).indexOf('\n') + 1;
      const header = JSON.parse(head.toString('utf8', 0, bodyAt)) as DownloadHeader;
      const first = head.subarray(bodyAt, Math.min(bytesRead, bodyAt + START_BYTES));
      const start = decodeBytes(first);
      const found = { ...header, file, size: size - bodyAt, start, checkedAt: mtimeMs };
      return typeof header.version === 'string' ? found : undefined;
    } catch {
      return undefined;
    } finally {
      if (descriptor !== undefined) closeSync(descriptor);
    }
  }

  async save(url: string, header: Unversioned, body: AsyncIterable<Buffer>): Promise<void> {
    const file = this.fileFor(url);
    const draft = `${file}.${randomUUID()}`;
    const hash = startVersion(header);
    const headerLine = (version: string): string => `${JSON.stringify({ ...header, version })}\n`;
    async function* contents(): AsyncIterable<string | Buffer> {
      // The version is known only at the end, and then overwrites this placeholder.
      yield headerLine('0'.repeat(VERSION_LENGTH));
      for await (const chunk of body) {
        hash.update(chunk);
        yield chunk;
      }
    }
    await mkdir(this.directory, { recursive: true, mode: 0o700 });
    try {
      await pipeline(contents, createWriteStream(draft));
      await writeFile(draft, headerLine(hash.digest('hex')), { flag: 'r+' });
      await rename(draft, file);
    } finally {
      await rm(draft, { force: true });
    }
    this.unsaved.delete(file);
    await this.evictAllBut(file);
  }

  /** For when the disk is full or read-only. */
  async keepInMemory(
    url: string,
    header: Unversioned,
    chunks: AsyncIterable<Buffer>,
  ): Promise<void> {
    const bytes = await buffer(chunks);
    const body = new Uint8Array(new SharedArrayBuffer(bytes.length));
    body.set(bytes);
    const file = this.fileFor(url);
    const version = startVersion(header).update(bytes).digest('hex');
    const start = decodeBytes(bytes.subarray(0, START_BYTES));
    const size = bytes.length;
    this.unsaved.set(file, { ...header, version, file, body, size, start, checkedAt: Date.now() });
  }

  /** On a read-only disk the site is just asked again next time. */
  async confirm(download: Download): Promise<void> {
    const { file, body } = download;
    if (body) this.unsaved.set(file, { ...download, checkedAt: Date.now() });
    else await utimes(file, new Date(), new Date()).catch(() => undefined);
  }

  async forget(url: string): Promise<void> {
    await this.remove(this.fileFor(url));
  }

  /** Leaves alone a newer download of the same URL. */
  async discard({ file, version }: Download): Promise<void> {
    if (this.findByName(basename(file))?.version === version) await this.remove(file);
  }

  private async remove(file: string): Promise<void> {
    this.unsaved.delete(file);
    await rm(file, { force: true }).catch((error: unknown) => {
      if (!isUnwritable(error)) throw error;
    });
  }

  private async evictAllBut(kept: string): Promise<void> {
    const found = [];
    for (const name of await readdir(this.directory)) {
      const file = join(this.directory, name);
      const stats = await stat(file).catch(ignoreMissing);
      if (stats) found.push({ name, file, size: stats.size, at: stats.mtimeMs });
    }
    let total = 0;
    for (const { name, file, size, at } of found.sort((a, b) => b.at - a.at)) {
      const isDraft = name.includes('.');
      const isEvicted = isDraft ? Date.now() - at > ABANDONED_MS : (total += size) > this.maxBytes;
      if (isEvicted && file !== kept) await rm(file, { force: true });
    }
  }

  private fileFor(url: string): string {
    // The URL of an added source is stored as it was typed.
    const normal = URL.canParse(url) ? new URL(url).href.replace(/#.*/, '') : url;
    return join(this.directory, sha256(normal));
  }
}
