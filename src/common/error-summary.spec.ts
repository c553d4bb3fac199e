import { errorSummary } from './error-summary';

const FRAMES = 'Traceback (most recent call last):\n  File "a.py", line 1, in f\n    g()\n';

it.each([
  ['', ''],
  ['Invalid arguments:\n- n: Field required', 'Invalid arguments:'],
  [`${FRAMES}KeyError: 'a'\nSome advice.`, "KeyError: 'a'"],
  [`${FRAMES}KeyError: 'a'\n\nDuring handling:\n\n${FRAMES}OSError: b`, 'OSError: b'],
  [
    'File "a.py", line 1\n    def\n       ^\nSyntaxError: invalid syntax',
    'SyntaxError: invalid syntax',
  ],
  // The call log cuts the middle out of a long error.
  [`${FRAMES}…\nne 9, in g\n  File "a.py", line 2, in h\n    i()\nOSError: b`, 'OSError: b'],
  [FRAMES, 'Traceback (most recent call last):'],
])('summarises %j', (error, summary) => {
  expect(errorSummary(error)).toBe(summary);
});
