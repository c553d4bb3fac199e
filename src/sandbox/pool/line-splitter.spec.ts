import fc from 'fast-check';
import { LineSplitter } from './line-splitter';

it('finds the same lines wherever the chunks are cut', () => {
  const lines = fc.array(fc.string({ unit: 'grapheme' }));
  const property = fc.property(lines, fc.integer({ min: 1, max: 40 }), (sent, chunkSize) => {
    const received: string[] = [];
    const splitter = new LineSplitter(1000, (line) => received.push(line));
    const bytes = Buffer.from(sent.map((line) => `${line}\n`).join(''));
    for (let at = 0; at < bytes.length; at += chunkSize) {
      splitter.push(bytes.subarray(at, at + chunkSize));
    }
    expect(received).toEqual(sent);
  });
  fc.assert(property, { seed: 1 });
});

it.each([
  [['1234\n1234\n'], true],
  [['12', '34', '\n1234'], true],
  [['12345\n'], false],
  [['123', '45'], false],
  [['ééé\n'], false],
])('with room for four bytes a line, accepts %j: %s', (chunks, accepted) => {
  const splitter = new LineSplitter(4, () => undefined);
  expect(chunks.every((chunk) => splitter.push(Buffer.from(chunk)))).toBe(accepted);
});
