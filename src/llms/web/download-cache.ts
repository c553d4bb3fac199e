import { randomUUID } from 'node:crypto';
import { closeSync, createWriteStream, fstatSync, openSync, readFileSync, readSync } from 'node:fs';
import { mkdir, readdir, rename, rm, stat, utimes } from 'node:fs/promises';
import { join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { ignoreMissing } from '../../common/disk';
import { sha256 } from '../../common/sha256';
import { decodeBytes } from '../../common/text';

/** A cache file is this as one line of JSON, and then the body. */
interface DownloadHeader {
  /** After redirects. */
  readonly url: string;
  readonly contentType: string;
  readonly etag?: string;
  readonly lastModified?: string;
  /** New with each body, so that what is derived from one can be kept under it. */
  readonly version: string;
}

export interface Download extends DownloadHeader {
  readonly file: string;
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

/** The body as text, with no byte-order mark and with LF line ends. */
export function readText(download: Download): string {
  const file = readFileSync(download.file);
  const meta = isHtml(download) ? download.start : '';
  const charset = /charset=["']?([\w-]+)/i.exec(`${download.contentType} ${meta}`)?.[1];
  return decodeBytes(file.subarray(file.indexOf('\n') + 1), charset).replace(/\r\n?/g, '\n');
}

/** A path that no site has. One that answers it answers everything. */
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

/** One file for each URL, whose modification time is when it was last revalidated. */
export class DownloadCache {
  constructor(
    private readonly directory: string,
    private readonly maxBytes: number,
  ) {}

  /** A damaged file counts as missing. */
  find(url: string): Download | undefined {
    const file = this.fileFor(url);
    let descriptor: number | undefined;
    try {
      descriptor = openSync(file, 'r');
      const buffer = Buffer.allocUnsafe(HEADER_BYTES + START_BYTES);
      const bytesRead = readSync(descriptor, buffer);
      const { size, mtimeMs } = fstatSync(descriptor);
      const bodyAt = buffer.subarray(0, bytesRead).indexOf('\n') + 1;
      const header = JSON.parse(buffer.toString('utf8', 0, bodyAt)) as DownloadHeader;
      const first = buffer.subarray(bodyAt, Math.min(bytesRead, bodyAt + START_BYTES));
      const start = decodeBytes(first);
      const found = { ...header, file, size: size - bodyAt, start, checkedAt: mtimeMs };
      return typeof header.version === 'string' ? found : undefined;
    } catch {
      return undefined;
    } finally {
      if (descriptor !== undefined) closeSync(descriptor);
    }
  }

  async save(
    url: string,
    header: Omit<DownloadHeader, 'version'>,
    body: AsyncIterable<Buffer>,
  ): Promise<void> {
    const version = randomUUID();
    const file = this.fileFor(url);
    const draft = `${file}.${version}`;
    await mkdir(this.directory, { recursive: true, mode: 0o700 });
    try {
      const output = createWriteStream(draft);
      output.write(`${JSON.stringify({ ...header, version })}\n`);
      await pipeline(body, output);
      await rename(draft, file);
    } finally {
      await rm(draft, { force: true });
    }
    await this.evictAllBut(file);
  }

  async confirm({ file }: Download): Promise<void> {
    await utimes(file, new Date(), new Date());
  }

  async forget(url: string): Promise<void> {
    await rm(this.fileFor(url), { force: true });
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
    return join(this.directory, sha256(url));
  }
}
