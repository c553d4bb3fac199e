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
