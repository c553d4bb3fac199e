import { exempts } from './upstream-proxy';

it.each([
  ['*', 'a.com', true],
  ['a.com', 'A.com', true],
  ['a.com', 'www.a.com', true],
  ['.a.com', 'a.com', true],
  ['*.a.com', 'www.a.com', true],
  ['a.com', 'nota.com', false],
  ['a.com:443', 'a.com', true],
  ['a.com:80', 'a.com', false],
  ['10.0.0.0/8', '10.1.2.3', true],
  ['10.0.0.0/8', 'fd00::1', false],
  ['10.0.0.0/8', 'a.com', false],
  ['fd00::1', 'fd00:0::1', true],
  ['[fd00::1]:443', 'fd00::1', true],
  ['', 'a.com', false],
])('NO_PROXY=%s exempts %s:443: %s', (entry, host, expected) => {
  expect(exempts(entry, { host, port: 443 })).toBe(expected);
});
