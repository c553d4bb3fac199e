import fc from 'fast-check';
import { LoadError } from '../../../sandbox/sandbox.errors';
import { readRequirements } from './requirements';

const both = ['httpx>=0.27', 'rich'];

describe('readRequirements', () => {
  it.each([
    ['a docstring', '"""\n<requirements>\nhttpx>=0.27\nrich\n</requirements>\n"""'],
    ['tags beside the quotes', "r'''<requirements>\nhttpx>=0.27\nrich</requirements>'''"],
    ['comments', '# <requirements>\n# httpx>=0.27\n#\n#rich\n# # numpy\n# </requirements>'],
    [
      'a BOM and CRLF',
      '\uFEFF# <requirements>\r\n# httpx>=0.27\r\n# rich\r\n# </requirements>\r\n',
    ],
    ['indentation', '"""\n  <requirements>\n\thttpx>=0.27\n\n    rich \n  </requirements>\n"""'],
    ['remarks', '<requirements>\n# numpy\nhttpx>=0.27  # 客户端\nrich\n</requirements>'],
    ['prose first', '"""See <requirements>.\n<requirements>httpx>=0.27\nrich\n</requirements>"""'],
    ['a tag after prose', '"""Disk tools. <requirements>\nhttpx>=0.27\nrich\n</requirements>"""'],
  ])('reads a block with %s', (_, code) => {
    expect(readRequirements(code)).toEqual(both);
  });

  it.each([
    '<requirements>\nMCP_Box>=0.1\nmcp-box @ file:///python\nmcp-boxes\n</requirements>',
    '# /// script\n# dependencies = ["mcp-box", "mcp-boxes"]\n# [tool.uv.sources]\n# mcp-box = { path = "." }\n# ///',
  ])("leaves out the Box's own package from %j", (code) => {
    expect(readRequirements(code)).toEqual(['mcp-boxes']);
  });

  it('reads a block on one line', () => {
    expect(readRequirements('"""<requirements>rich</requirements>"""')).toEqual(['rich']);
  });

  it.each([
    'print(1)',
    '"""\n<requirements>\n</requirements>\n"""',
    'xml = "<requirements>" + body',
    '# This file needs no <requirements>',
    '# <requirements> is not needed here',
  ])('finds none in %j', (code) => {
    expect(readRequirements(code)).toEqual([]);
  });

  it.each([
    ['"""\n<requirements>\nrich\n"""', /^Line 2: <requirements> is never closed/],
    ['\r\n# <requirements>\r\n# rich\r\n# a b\r\n# </requirements>', /^Line 4: .*"a b"/],
    ['<requirements>\n--pre\n</requirements>', /^Line 2: .*"--pre" is an installer option/],
  ])('names the line at fault in %j', (code, message) => {
    expect(() => readRequirements(code)).toThrow(LoadError);
    expect(() => readRequirements(code)).toThrow(message);
  });
});

it('does without a PEP 723 block that it cannot use, where there is a block of its own', () => {
  const code =
    '# /// script\n# [tool.uv.sources]\n# a = { path = "." }\n# ///\n"""<requirements>\nrich\n</requirements>"""';
  expect(readRequirements(code)).toEqual(['rich']);
});

const block = (...toml: string[]) =>
  ['# /// script', ...toml.map((line) => `# ${line}`), '# ///'].join('\n');
const RICH = block('dependencies = ["rich"]');

it.each([
  ['one line', RICH, ['rich']],
  ['other keys', block('requires-python = ">=3.10"', "dependencies = ['a']", '[tool.x]'), ['a']],
  ['no dependencies', block(), []],
  ['both kinds', `${RICH}\n# <requirements>\n# a\n# rich\n# </requirements>`, ['a', 'rich']],
  ['another block after it', `${RICH}\n# /// other\n# ?\n# ///`, ['rich']],
  ['its end in a string', block('x = """', '///', '"""', 'dependencies = ["a"]'), ['a']],
  ['a block in a string', `template = """\n${RICH}\n"""`, []],
  ['a block that is never closed', '# /// script\n# dependencies = ["a"]\nx = 1', []],
])('reads metadata with %s', (_, code, requirements) => {
  expect(readRequirements(code)).toEqual(requirements);
});

it.each([
  [block('dependencies = [', '"a",', '"b c",', ']'), /^Line 4: .*"b c"/],
  [`\n${block('a = 1', 'dependencies = [rich]')}`, /^Line 4: .* not valid TOML \(.+\)/],
  [block('', 'dependencies = "rich"'), /^Line 3: dependencies must be a list/],
  [block('[tool.uv.sources]', 'a = { path = "." }'), /^Line 2: tool.uv.sources/],
  [`${RICH}\n\n${RICH}`, /^Line 5: a second .* line 1/],
])('names the line at fault in %j', (code, message) => {
  expect(() => readRequirements(code)).toThrow(message);
});

it('reads the same list from either kind of block, however it is saved', () => {
  const names = fc.subarray(['rich', 'httpx[http2]>=0.27', "a; os_name == 'posix'"]);
  const gap = fc.constantFrom('', '#', '# # "a remark"');
  const margin = fc.constantFrom('', '  ', '\t');
  const end = fc.constantFrom('\n', '\r\n', '\r');
  const property = fc.property(names, gap, margin, end, (names, gap, margin, end) => {
    const tagged = names.flatMap((name) => [`# ${name}`, gap]);
    const quoted = names.flatMap((name) => [`#   "${name}",`, gap]);
    for (const lines of [
      ['# <requirements>', ...tagged, '# </requirements>'],
      ['# /// script', '# dependencies = [', ...quoted, '# ]', '# ///'],
    ]) {
      const code = [...lines, 'import os'].map((line) => margin + line).join(end);
      expect(readRequirements(code)).toEqual(names);
    }
  });
  fc.assert(property, { seed: 1 });
});
