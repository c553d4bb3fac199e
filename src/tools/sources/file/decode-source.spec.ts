import { decodeSource } from './decode-source';

const CITY_IN_GBK = Buffer.from([0xb3, 0xc7]);
const bytes = (...parts: (string | Buffer)[]) => Buffer.concat(parts.map((p) => Buffer.from(p)));

it.each([
  ['UTF-8 with a BOM', bytes('\ufeff# 城'), undefined, '# 城'],
  ['UTF-16LE with a BOM', Buffer.from('\ufeff# 城', 'utf16le'), undefined, '# 城'],
  ['UTF-16BE with none', Buffer.from('# 城', 'utf16le').swap16(), undefined, '# 城'],
  [
    'a declared coding',
    bytes('#!x\n# coding: cp936\n#', CITY_IN_GBK),
    undefined,
    '#!x\n# coding: cp936\n#城',
  ],
  [
    'a coding after a lone CR',
    bytes('#\r# coding: gbk\r#', CITY_IN_GBK),
    undefined,
    '#\r# coding: gbk\r#城',
  ],
  ['a charset in the header', bytes('# ', CITY_IN_GBK), 'text/plain; charset=GBK', '# 城'],
  [
    'a charset in the header under a stale declaration',
    bytes('# coding: utf-8 ', CITY_IN_GBK),
    'text/plain; charset=GBK',
    '# coding: utf-8 城',
  ],
  ['UTF-8 under a stale declaration', bytes('# coding: gbk 城'), undefined, '# coding: gbk 城'],
])('reads %s', (_kind, body, contentType, code) => {
  expect(decodeSource(body, contentType)).toBe(code);
});

it('names the line of undeclared bytes that are not UTF-8', () => {
  expect(() => decodeSource(bytes('x = 1\n# ', CITY_IN_GBK))).toThrow('Line 2 is not UTF-8');
});

it.each([
  [' \n', 'is empty'],
  ['x = 1\ny\0=\0', 'Line 2 has zero bytes'],
  ['--a\r\nContent-Disposition: form-data; name="a"', 'is a form'],
  ['tools/memo.py', 'name of a file'],
  ['import os@mcp.tooldef f():    return 1', 'curl -d'],
])('says how %j was sent wrongly', (body, cause) => {
  expect(() => decodeSource(bytes(body))).toThrow(cause);
});
