import { readableLine } from './readable-line';

const base = { level: 'info', time: new Date(2030, 0, 2, 3, 4, 5).toISOString(), pid: 7 };

test.each([
  [{ context: 'Tools', msg: 'Added 查询' }, 'INFO  [Tools] Added 查询'],
  [{ msg: 'Called', tool: 'add', ms: 2 }, 'INFO  Called tool="add" ms=2'],
  [{ level: 'error', msg: 'No', err: { stack: 'E\nat f' } }, 'ERROR No\n    E\n    at f'],
  [{ msg: 'one\r\ntwo\n' }, 'INFO  one\n    two'],
  [{ msg: '\x1b[2Ja\rb\x9b' }, 'INFO  \\x1b[2Ja\\x0db\\x9b'],
])('%j', (fields, expected) => {
  expect(readableLine({ ...base, ...fields }, false)).toBe(`2030-01-02 03:04:05 ${expected}\n`);
});

test('colours the level when asked to', () => {
  expect(readableLine({ ...base, level: 'warn' }, true)).toContain('\x1b[33mWARN \x1b[0m');
});
