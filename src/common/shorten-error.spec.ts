import { shortenError } from './shorten-error';

const traceback = (frames: number, message: string) =>
  `Traceback (most recent call last):\n${'  File "a.py", line 1, in f\n    f()\n'.repeat(frames)}KeyError: ${message}`;

it('leaves a short error as it is', () => {
  expect(shortenError(traceback(2, 'k'), 500)).toBe(traceback(2, 'k'));
});

it.each([
  ['many frames', traceback(300, 'first last')],
  ['a long message', traceback(1, `first${'x'.repeat(9000)}last`)],
  ['both', traceback(300, `first${'\n  x'.repeat(9000)}last`)],
])('keeps the start, the exception and the end of an error with %s', (_, text) => {
  const short = shortenError(text, 500);
  expect(short).toMatch(/^Traceback[^]*\nKeyError: first[^]*last$/);
  expect(short.length).toBeLessThanOrEqual(500);
});

it.each([499, 500, 501, 502])('splits no character at a limit of %d', (limit) => {
  expect(shortenError('😀'.repeat(1000), limit)).toMatch(/^😀+\n…\n😀+$/u);
});
