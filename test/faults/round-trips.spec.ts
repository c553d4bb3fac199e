import { appendFileSync, readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { fitOf } from '../../src/catalogue/uri-template';
import { matchesWildcard } from '../../src/common/wildcard';
import { bytes, formatBytes } from '../../src/config/parsers';
import { keysOf, withKeys, withoutName } from '../../src/hostops/editing/known-hosts';
import { parseNetworkRule } from '../../src/sandbox/egress/network-rule';
import { formatTarget, tunnelTarget } from '../../src/sandbox/egress/proxy-request';
import { FileLogRepository } from '../../src/storage/file/file-log.repository';
import { formatEntries, parseEntries } from '../../src/storage/file/store-text';
import { idAt } from '../../src/storage/logs/entry-id';
import { toEntry, toRow } from '../../src/storage/postgres/row-entry';
import { tempDirectory } from '../support/box';
import { sized } from './soak';

const OPTIONS = { seed: 9, numRuns: sized(100, 2000) };
const anyText = fc.string({
  unit: fc.oneof(
    fc.string({ unit: 'binary', maxLength: 1 }),
    fc.constantFrom('\0', '\ud800', '\n'),
  ),
});
const json = fc.jsonValue({ maxDepth: 3 });
const target = fc.record({
  host: fc.oneof(fc.stringMatching(/^[a-w]{1,9}\.example$/), fc.ipV4(), fc.constant('fd00::5')),
  port: fc.integer({ min: 1, max: 65535 }),
});
const entry = fc.record({ mcp_tool_name: anyText, mcp_tool_code: anyText, more: json });
const wordOf = (letters: string) => fc.string({ unit: fc.constantFrom(...letters), maxLength: 6 });
/** As JSON has it: -0 is 0. */
const plain = (value: unknown) => JSON.parse(JSON.stringify(value));

const PROPERTIES = {
  'a size': fc.property(fc.integer({ min: 1 }), fc.nat(2), (count, power) => {
    const size = count * 1024 ** power;
    expect(bytes(formatBytes(size).replace(' bytes', ''))).toBe(size);
  }),
  "the store's text": fc.property(fc.array(entry, { maxLength: 3 }), (entries) => {
    const text = formatEntries(entries);
    expect(formatEntries(parseEntries(Buffer.from(text)))).toBe(text);
  }),
  'a row': fc.property(entry, (stored) => {
    const { row, rest } = toRow(stored.mcp_tool_name, stored);
    const id = row.mcp_tool_name === null ? { id: row.id } : {};
    expect(plain(toEntry(row, rest))).toEqual(plain({ ...id, ...stored }));
  }),
  'a network rule and a CONNECT target': fc.property(target, (address) => {
    expect(parseNetworkRule(formatTarget(address))).toEqual(address);
    expect(tunnelTarget(formatTarget(address))).toEqual(address);
  }),
  'a filled URI template': fc.property(anyText, anyText, (first, second) => {
    expect(fitOf('a://{x}/b/{y}.c', `a://${first}/b/${second}.c`)).toBe('a:///b/.c'.length);
  }),
  'a wildcard, as a regular expression': fc.property(
    wordOf('ab*?'),
    wordOf('ab*'),
    (glob, text) => {
      const expression = new RegExp(`^${glob.replaceAll('?', '.').replaceAll('*', '.*')}$`);
      expect(matchesWildcard(glob, text)).toBe(expression.test(text));
    },
  ),
  'a known host': fc.property(
    target,
    fc.base64String({ minLength: 4 }),
    fc.boolean(),
    ({ host }, base64, hash) => {
      const [before, key] = ['other ssh-rsa AAAA\n', { type: 'ssh-ed25519', base64 }];
      const text = withKeys(before, host, [key], hash);
      expect(keysOf(text, host)).toEqual([{ ...key, marker: '' }]);
      expect(withoutName(text, host)).toEqual({ text: before, removed: 1 });
    },
  ),
};

it.each(Object.entries(PROPERTIES))('reads back %s', (_name, property) => {
  fc.assert(property as fc.IProperty<unknown>, OPTIONS);
});

it('reads back a journal entry, whatever follows it in the file', async () => {
  const tail = fc.tuple(fc.constantFrom('', '{"id":"z', '{"id":"z",'), anyText);
  const property = fc.asyncProperty(anyText, tail, async (caller, garbage) => {
    const directory = tempDirectory();
    try {
      const journal = new FileLogRepository(directory, false);
      const written = { id: idAt(Date.now()), caller };
      await journal.append([written as any]);
      appendFileSync(join(directory, readdirSync(directory)[0]!), garbage.join(''));
      expect(await journal.query({ filter: { caller }, limit: 5 })).toEqual([written]);
    } finally {
      rmSync(directory, { recursive: true });
    }
  });
  await fc.assert(property, OPTIONS);
});
