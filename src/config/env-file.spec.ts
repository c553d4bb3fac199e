import fc from 'fast-check';
import { parseEnvFile } from './env-file';

it('reads the same variables however the file is saved', () => {
  const saving = fc.record({
    value: fc.stringMatching(/^[\w/:=$城-]{1,12}$/),
    lead: fc.constantFrom('', '  ', 'export '),
    equals: fc.constantFrom('=', ' = '),
    quote: fc.constantFrom('', '"', "'"),
    tail: fc.constantFrom('', ' ', ' # 上 a remark'),
    end: fc.constantFrom('\n', '\r\n', '\r'),
    bom: fc.constantFrom('', '\ufeff'),
    encoding: fc.constantFrom('utf8', 'utf16le', 'utf16be'),
  });
  const property = fc.property(saving, (saved) => {
    const { value, lead, equals, quote, tail, end, bom, encoding } = saved;
    const line = (name) => lead + name + equals + quote + value + quote + tail + end;
    const bytes = Buffer.from(
      bom + line('A') + line('B'),
      encoding === 'utf8' ? 'utf8' : 'utf16le',
    );
    if (encoding === 'utf16be') bytes.swap16();
    expect(parseEnvFile(bytes)).toEqual({ A: value, B: value });
  });
  fc.assert(property, { seed: 1, numRuns: 200 });
});

it('lets a comment be in any encoding', () => {
  expect(parseEnvFile(Buffer.from('# caf\xe9\nA=1', 'latin1'))).toEqual({ A: '1' });
});

it.each([
  ['MCP_BOX_HOME=/caf\xe9', 'MCP_BOX_HOME: its value in .env is not UTF-8'],
  ['A=1\nB\0=\x002\0', 'line 2 has zero bytes'],
])('says what is wrong with %j', (text, message) => {
  expect(() => parseEnvFile(Buffer.from(text, 'latin1'))).toThrow(message);
});
