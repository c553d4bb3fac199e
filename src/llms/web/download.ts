import { readFileSync } from 'node:fs';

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
  /** When the site last vouched for it. */
  readonly checkedAt: number;
  /** Where the site is down, a sentence that says that this is an older copy. */
  readonly staleNote?: string;
}

export function isHtml({ contentType, start }: Pick<Download, 'contentType' | 'start'>): boolean {
  if (/^\s*(<!--[^]*?-->\s*)?<(!doctype\s+html|html)\b/i.test(start)) return true;
  // Some servers call every file HTML, markdown too.
  return /html/i.test(contentType) && (start === '' || /^\s*</.test(start));
}

export function markedEncoding(body: Buffer): string | undefined {
  if (body[0] === 0xff && body[1] === 0xfe) return 'utf-16le';
  if (body[0] === 0xfe && body[1] === 0xff) return 'utf-16be';
  return body[0] === 0xef && body[1] === 0xbb ? 'utf-8' : undefined;
}

function declaredEncoding(download: Download): string {
  const meta = isHtml(download) ? download.start : '';
  return /charset=["']?([\w-]+)/i.exec(`${download.contentType} ${meta}`)?.[1] ?? 'utf-8';
}

/** The body as text, with no byte-order mark and with LF line ends. */
export function readText(download: Download): string {
  const file = readFileSync(download.file);
  const body = file.subarray(file.indexOf('\n') + 1);
  let decoder;
  try {
    decoder = new TextDecoder(markedEncoding(body) ?? declaredEncoding(download));
  } catch {
    decoder = new TextDecoder();
  }
  const text = decoder.decode(body);
  return text.includes('\r') ? text.replace(/\r\n?/g, '\n') : text;
}
