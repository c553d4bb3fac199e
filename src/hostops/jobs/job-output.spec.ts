import fc from 'fast-check';
import { JobOutput, textAtOffset, textFromCursor, UNREAD } from './job-output';

function outputOf(capacity: number, ...chunks: (string | Buffer)[]) {
  const output = new JobOutput(capacity);
  for (const chunk of chunks) output.append(Buffer.from(chunk));
  return output;
}

function readAll(output: JobOutput, limit: number) {
  const ranges = [];
  for (let cursor = UNREAD; ;) {
    const piece = textFromCursor(output.window(cursor.offset, limit), cursor, true);
    ranges.push(piece);
    if (!piece.more) return ranges;
    cursor = { offset: piece.next, missed: piece.truncated };
  }
}

describe('the output of a job', () => {
  it.each([
    ['all that fits', 8, 'abcdefgh', ['abcd', 'efgh'], false],
    ['head and tail of more', 8, 'abcdefghijkl', ['ab', 'ghij', 'kl'], true],
    ['no halves of characters beside the gap', 8, 'a€--€-€-', ['a', '-', '€-'], true],
    ['bad bytes, replaced', 8, Buffer.from([0x80, 0x61, 0xe2]), ['\ufffda\ufffd'], false],
  ])('gives %s', (_, capacity, written, texts, truncated) => {
    const ranges = readAll(outputOf(capacity, written), 4);
    expect(ranges.map(({ text }) => text)).toEqual(texts);
    expect(ranges.at(-1)).toMatchObject({ truncated, total: Buffer.from(written).length });
  });

  it.each([
    [0, 'a€b', 0],
    [2, 'b', 4],
    [-1, 'b', 4],
    [-3, 'b', 4],
    [-99, 'a€b', 0],
    [99, '', 5],
  ])('reads at offset %d', (offset, text, start) => {
    const window = outputOf(100, 'a€b').window(offset, 100);
    expect(textAtOffset(window, offset, true)).toMatchObject({ text, start, next: 5, more: false });
  });

  it('loses nothing to a reader that keeps up, however the bytes arrive', () => {
    const sizes = fc.integer({ min: 1, max: 12 });
    const property = fc.property(
      fc.string({ unit: 'binary', maxLength: 80 }),
      sizes,
      sizes,
      (text, step, spare) => {
        const bytes = Buffer.from(text);
        const output = new JobOutput(20);
        let read = '';
        let cursor = UNREAD;
        for (let at = 0; at < bytes.length; at += step) {
          output.append(bytes.subarray(at, at + step));
          for (let more = true; more;) {
            const piece = textFromCursor(output.window(cursor.offset, 3 + spare), cursor, false);
            expect(Buffer.byteLength(piece.text)).toBeLessThanOrEqual(3 + spare);
            read += piece.text;
            cursor = { offset: piece.next, missed: piece.truncated };
            more = piece.more;
          }
        }
        expect([read, cursor.missed]).toEqual([text, false]);
      },
    );
    fc.assert(property, { seed: 1 });
  });
});
