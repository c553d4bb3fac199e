import fc from 'fast-check';
import { normaliseSource } from './normalise-source';

const CODE = 'def f():\n    return 1';
const FENCE = '```';

it.each([
  ['a BOM and CRLF', '\ufeffa\r\nb\r\n', 'a\nb\n'],
  ['lone CR', 'a\rb', 'a\nb'],
  ['a margin of spaces', '\n  def f():\n      return 1', `\n${CODE}`],
  ['a margin of tabs', '\tdef f():\n\t    return 1', CODE],
  ['comments left of the margin', '# a\n  x = [\n1]\n  y', '# a\nx = [\n1]\ny'],
  ['a string that moved too', '  x = """a\n\n    b\n  """', 'x = """a\n\n  b\n"""'],
  ['a string that stayed', '  x = """\n    a\nb"""\n  y', 'x = """\n    a\nb"""\ny'],
  ['a fence', `${FENCE}\n${CODE}\n${FENCE}`, `\n${CODE}\n`],
  ['tildes and a tag', `~~~ Python title="a"\n${CODE}\n~~~ `, `\n${CODE}\n`],
  ['prose', `Here's one :(\n${FENCE}py\n${CODE}\n${FENCE}\nThat's it.`, `\n\n${CODE}\n\n`],
  ['a fence in a list', `1. Save:\n   ${FENCE}\n   x\n   ${FENCE}`, '\n\nx\n'],
  ['a shell block too', `${FENCE}sh\nls\n${FENCE}\n${FENCE}python\nx\n${FENCE}`, '\n\n\n\nx\n'],
])('reads %s', (_, saved, clean) => {
  expect(normaliseSource(saved)).toBe(clean);
});

const PIECES = [
  CODE,
  '',
  '    # it\'s """ a comment',
  `"""Use:\n${FENCE}python\n  f()\n${FENCE}\n"""`,
  `x = r'''\\'''\n~~~\n~~~\n'''`,
  `x = f"""{1:#x} {1:'>3} {{ {"""\n${FENCE}\n""" + '"""'}\n${FENCE}\n"""`,
  `x = 'a\\\n${FENCE}'`,
  'x = [\n1,  # ]\n]',
  'x = 1 + \\\n2',
  'x = "\u2028\f"',
];

it.each([...PIECES, '~~~x', '  x\ny', '  # only a comment'])('leaves %j alone', (code) => {
  expect(normaliseSource(code)).toBe(code);
});

it.each([
  [`x\n${FENCE}`, /^Line 2: .* is unmatched/],
  [`${FENCE}py\na\n${FENCE}\n${FENCE}py\nb\n${FENCE}`, /^Lines 1 and 4 each open/],
  [`@mcp.tool\n${CODE}\n${FENCE}\nf()\n${FENCE}`, /^Line 1 is code outside .* line 4/],
])('says what is unclear in %j', (code, message) => {
  expect(() => normaliseSource(code)).toThrow(message);
});

it('undoes any mix of BOM, line ends, margin and fence, line for line', () => {
  const saving = fc.record({
    pieces: fc.array(fc.constantFrom(...PIECES)),
    bom: fc.constantFrom('', '\ufeff'),
    end: fc.constantFrom('\n', '\r\n', '\r'),
    margin: fc.constantFrom('', ' ', '    ', '\t'),
    fence: fc.constantFrom('', FENCE, '````', '~~~'),
  });
  const property = fc.property(saving, ({ pieces, bom, end, margin, fence }) => {
    const clean = ['import os', ...pieces].join('\n');
    const lines = clean.split('\n').map((line) => margin + line);
    const saved = fence ? ["Here's the file:", `${fence}python`, ...lines, fence] : lines;
    expect(normaliseSource(bom + saved.join(end))).toBe(fence ? `\n\n${clean}\n` : clean);
  });
  fc.assert(property, { seed: 1, numRuns: 300 });
});
