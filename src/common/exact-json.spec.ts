import fc from 'fast-check';
import { nestsDeeperThan, parseExactJson, parseRpcJson, parseVerbatimJson } from './exact-json';

it('writes back every integer digit for digit', () => {
  fc.assert(
    fc.property(fc.bigInt(), (integer) => {
      const text = `{"a":[${integer}],"b":"${integer}"}`;
      expect(JSON.stringify(parseExactJson(text))).toBe(text);
    }),
    { seed: 1 },
  );
});

it('leaves other numbers as numbers', () => {
  const text = '[9007199254740991, 6.02e23, 12345678901234567890.5]';
  expect(parseExactJson(text)).toEqual(JSON.parse(text));
});

it.each([
  ['1', 0, false],
  ['[[1]]', 2, false],
  ['[{"a":[]}]', 2, true],
  ['[9007199254740993]', 1, false],
])('%s nests deeper than %d: %s', (text, limit, deeper) => {
  expect(nestsDeeperThan(parseExactJson(text), limit)).toBe(deeper);
});

it.each(['[1e400]', '{"a":-2.5E+999}'])('does not turn the overflow in %s into null', (text) => {
  expect(JSON.stringify(parseExactJson(text))).toBe(text);
});

it("writes back a tool's numbers as they were spelt, beside any text", () => {
  const number = fc.stringMatching(/^-?[1-9]\d{0,24}(\.\d{1,24})?([eE][+-]?\d{1,3})?$/);
  fc.assert(
    fc.property(number, fc.string({ unit: 'binary' }), (digits, words) => {
      const text = `[${JSON.stringify(words)},${digits},{"a":1.0}]`;
      expect(JSON.stringify(parseVerbatimJson(text))).toBe(text);
    }),
    { seed: 1 },
  );
});

it("keeps the spelling of a message's arguments and structured content only", () => {
  const batch = (own: string) =>
    `[{"id":${own},"params":{"arguments":{"a":1.0},"progress":${own}}},{"result":{"structuredContent":{"b":[19.90]}}}]`;
  expect(JSON.stringify(parseRpcJson(batch('2.0')))).toBe(batch('2'));
});
