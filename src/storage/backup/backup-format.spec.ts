import { text as readText } from 'node:stream/consumers';
import fc from 'fast-check';
import { formatBackup, parseBackup } from './backup-format';

it('reads a backup whatever its encoding, line ends and blank lines', async () => {
  const items = fc.array(fc.record({ entry: fc.string({ unit: 'grapheme' }) }));
  const end = fc.constantFrom('\n', '\r\n', '\r', '\n \n');
  const encoding = fc.constantFrom<BufferEncoding>('utf8', 'utf16le');
  const property = fc.asyncProperty(items, end, encoding, async (items, end, encoding) => {
    const text = (await readText(formatBackup(items))).replaceAll('\n', end);
    expect(parseBackup(Buffer.from(`\ufeff${text}`, encoding))).toEqual(items);
  });
  await fc.assert(property, { seed: 1 });
});

it.each([
  [' \n', 'it is empty'],
  ['\n# mine\n{"mcp_box_backup":1}', 'line 2 should be'],
  ['{"mcp_box_backup":1}\n\n# mine\n{"end":0}', 'line 3 is damaged'],
  ['{"mcp_box_backup":2}\n{"archive":"00","base64":"AA=="}\n{"end":1}', 'line 2 is damaged'],
  ['{"mcp_box_backup":3}\n{"end":0}', 'needs a later MCP Box'],
  ['[{"mcp_box_backup":1},{"end":0}]', 'made into an array'],
])('says what is wrong with %j', (text, message) => {
  expect(() => parseBackup(Buffer.from(text))).toThrow(message);
});
