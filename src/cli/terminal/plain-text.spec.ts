import fc from 'fast-check';
import { oneLine, plain, safeJson } from './plain-text';
import { table } from './table';

test.each([
  ['\x1b[1;31mred\x1b[0m', 'red'],
  ['\x1b]8;;https://a.test\x1b\\link\x1b]8;;\x1b\\', 'link'],
  ['\x1b]52;c;aGk=\x07copied', 'copied'],
  ['\x9b2Jclear\x1bc', 'clear'],
  ['one\r\n\ttwo\b\x00\u202e', 'one\n\ttwo'],
  ['日本語 👩‍💻', '日本語 👩‍💻'],
])('%j is shown as %j', (text, shown) => {
  expect(plain(text)).toBe(shown);
});

test('no control character gets through, and JSON keeps them all', () => {
  const unit = fc.constantFrom(...'\x1b\x07\x7f\x9b\x9c\x9d\r\n\t[]\\;0ma');
  fc.assert(
    fc.property(fc.string({ unit }), (text) => {
      expect(oneLine(text) + safeJson(text)).not.toMatch(/\p{Cc}/u);
      expect(JSON.parse(safeJson(text))).toBe(text);
    }),
    { seed: 1 },
  );
});

test('a table lines up wide characters, keeps a row on a line and fits its width', () => {
  const rows = [
    ['日本', 'a\nb'],
    ['abc', 'x'.repeat(40)],
  ];
  expect(table(rows, 30)).toBe(`日本  a b\nabc   ${'x'.repeat(23)}…`);
});
