import { fileIdIn, safeFileName } from './file-values';

const ID = 'ab'.repeat(16);

test.each([
  ['../../etc/passwd', 'passwd'],
  ['C:\\Users\\ada\\Q3 sales.csv', 'Q3 sales.csv'],
  ['..', 'file'],
  ['folder/', 'file'],
  ['a\r\nb\0\u202e\ud800.txt', 'a__b___.txt'],
  [`${'é'.repeat(300)}.csv`, `${'é'.repeat(98)}.csv`],
])('the name %j becomes %j', (given, name) => {
  expect(safeFileName(given)).toBe(name);
});

test.each([
  [`https://example.com/box/files/${ID}/a.csv?offset=3`, ID],
  [`file:///home/ada/data/files/1-2-3/files/${ID}/a.csv`, ID],
  [`https://example.com/profiles/${ID}/a.csv`, undefined],
  [`see http://example.com/files/${ID}/a.csv`, undefined],
])('%s is a link to %s', (uri, id) => {
  expect(fileIdIn(uri)).toBe(id);
});
