import { rmSync } from 'node:fs';
import { Readable } from 'node:stream';
import { tempDirectory } from '../../../test/support/box';
import { DownloadCache, readText, readVerifiedUtf8 } from './download-cache';

const URL = 'https://d.example/llms-full.txt';
const TEXT = '# Café\n\nOpen daily.';
const directory = tempDirectory();
const cache = new DownloadCache(directory, 1e6, 1e6);
afterAll(() => rmSync(directory, { recursive: true }));

describe.each(['save', 'keepInMemory'] as const)('a download, after %s', (place) => {
  it.each([
    ['UTF-8', '', Buffer.from(TEXT), TEXT],
    ['a byte-order mark', '', Buffer.from(`\uFEFF${TEXT}`), TEXT],
    ['CRLF', '', Buffer.from(TEXT.replaceAll('\n', '\r\n')), TEXT],
    ['Latin-1', '; charset=iso-8859-1', Buffer.from(TEXT, 'latin1'), TEXT],
    ['Latin-1 that is valid UTF-8', '; charset=iso-8859-1', Buffer.from('é'), 'Ã©'],
    ['UTF-16 with no mark', '', Buffer.from('# Tea', 'utf16le'), '# Tea'],
    ['invalid bytes', '', Buffer.from([0x61, 0xff]), 'a\uFFFD'],
  ])('is read as the same text and UTF-8 from %s', async (_, charset, body, text) => {
    await cache[place](
      URL,
      { url: URL, contentType: `text/plain${charset}` },
      Readable.from([body]),
    );
    const download = cache.find(URL)!;
    expect(readText(download)).toBe(text);
    expect(readVerifiedUtf8(download)).toEqual(Buffer.from(text));
  });
});
