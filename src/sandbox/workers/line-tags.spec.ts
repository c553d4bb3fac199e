import { splitAtTags } from './line-tags';

it.each([
  ['', [{ text: '' }]],
  ['plain \x1e', [{ text: 'plain \x1e' }]],
  ['\x1e7\x1f', [{ id: 7, text: '' }]],
  ['\x1e7\x1fone \x1e7\x1fline', [{ id: 7, text: 'one line' }]],
  ['a\x1e7\x1fb\x1e8\x1fc', [{ text: 'a' }, { id: 7, text: 'b' }, { id: 8, text: 'c' }]],
])('splits %j', (line, expected) => {
  expect(splitAtTags(line)).toEqual(expected);
});
