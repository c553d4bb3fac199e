import fc from 'fast-check';
import { LineSplitter } from './line-splitter';

it('finds the same lines wherever the chunks are cut', () => {
  const lines = fc.array(fc.string({ unit: 'grapheme' }));
  const property = fc.property(lines, fc.integer({ min: 1, max: 40 }), (sent, chunkSize) => {
    const received: string[] = [];
    const splitter = new LineSplitter(
      1000,
      (line) => received.push(line),
      () => received.push('too long'),
    );
    const bytes = Buffer.from(sent.map((line) => `${line}\n`).join(''));
    for (let at = 0; at < bytes.length; at += chunkSize) {
      splitter.push(bytes.subarray(at, at + chunkSize));
    }
    expect(received).toEqual(sent);
  });
  fc.assert(property, { seed: 1 });
});

it.each([
  [['1234\n1234\n'], ['1234', '1234']],
  [['12', '34', '\n1234'], ['1234']],
  [['12345\n1\n'], ['too long', '1']],
  [['123', '45'], ['too long']],
  [
    ['123', '45', '67', '8\n1\n'],
    ['too long', '1'],
  ],
  [['ééé\n'], ['too long']],
])('with room for four bytes a line, reads %j as %j', (chunks, expected) => {
  const received: string[] = [];
  const splitter = new LineSplitter(
    4,
    (line) => received.push(line),
    () => received.push('too long'),
  );
  for (const chunk of chunks) splitter.push(Buffer.from(chunk));
  expect(received).toEqual(expected);
});
