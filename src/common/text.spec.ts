import { decodeBytes, findInvalidBytes } from './text';

const latin1 = (text) => Buffer.from(text, 'latin1');

it.each([
  ['a BOM over the charset', Buffer.from('\ufeff城', 'utf16le'), 'gbk', '城'],
  ['UTF-16 with no BOM over the charset', Buffer.from('#城', 'utf16le'), 'utf-8', '#城'],
  ['the charset', latin1('\x80 \x93a\x94'), 'windows-1252', '€ “a”'],
  ['UTF-8 for an unknown charset', Buffer.from('城'), 'no-such-charset', '城'],
  ['a replacement character that was written as one', Buffer.from('\ufffd'), undefined, '\ufffd'],
])('takes %s', (_kind, bytes, charset, text) => {
  expect(decodeBytes(bytes, charset)).toBe(text);
  expect(findInvalidBytes(bytes, charset)).toBeUndefined();
});

it.each([
  ['UTF-8', latin1('a\r\nb\rcaf\xe9'), 3, 4],
  ['UTF-16LE', Buffer.from('\ufeffa\nb\ud800c', 'utf16le'), 2, 2],
])('finds the bytes that are not %s', (encoding, bytes, line, column) => {
  expect(findInvalidBytes(bytes)).toEqual({ encoding, line, column });
});
