import { readFileSync } from 'node:fs';
import { decodeBytes } from '../../common/text';

/** A cache file is this as one line of JSON, and then the body. */
export interface DownloadHeader {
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
