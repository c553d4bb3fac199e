import { parseEntries } from './store-text';

const entries = [{ mcp_tool_name: '查询', mcp_tool_code: 'a\n😀' }];
const text = JSON.stringify(entries, null, 2);
const utf16 = (content: string) => Buffer.from(content, 'utf16le');

it.each([
  ['UTF-8', Buffer.from(text)],
  ['UTF-8 with a BOM and CRLF', Buffer.from(`\ufeff${text.replaceAll('\n', '\r\n')}`)],
  ['UTF-16LE with a BOM', utf16(`\ufeff${text}`)],
  ['UTF-16BE with a BOM', utf16(`\ufeff${text}`).swap16()],
  ['UTF-16LE', utf16(text)],
  ['UTF-16BE', utf16(text).swap16()],
])('reads %s', (_, bytes) => {
  expect(parseEntries(bytes)).toEqual(entries);
});

it.each(['', '\r\n', '\ufeff'])('reads the blank file %j as empty', (blank) => {
  expect(parseEntries(Buffer.from(blank))).toEqual([]);
});

it.each([
  ['[\r\n  {},\r\n]', 'not valid JSON at line 3, column 1 (value expected)'],
  ['[{}\n {}]', 'not valid JSON at line 2, column 2 (comma expected)'],
  ['[{"a": "b', 'not valid JSON at line 1, column 8 (unexpected end of string)'],
  ['// mine\n[]', 'not valid JSON at line 1, column 1'],
  ['\0\0\0\0', 'not valid JSON at line 1, column 1'],
  ['\n {}', 'the value at line 2, column 2 must be an array'],
  ['[\n"caf\xe9"]', 'the text at line 2, column 5 is not valid UTF-8'],
])('says where %j is broken', (broken, message) => {
  expect(() => parseEntries(Buffer.from(broken, 'latin1'))).toThrow(message);
});
