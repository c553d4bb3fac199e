import { withHost, withInclude, withoutHost } from './config-text';

it.each([
  ['Host a\n  Port 1\n\nHost b\n', 'Host b\n'],
  ['Host b\r\n\r\nhost="a" # note\r\n  Port 1', 'Host b\r\n'],
  ['Host a\n  Port 1\n\n# on b\nMatch host b\n  Port 2\n', '# on b\nMatch host b\n  Port 2\n'],
  ['Host b a *.c\r\n  Port 1\r\n', 'Host b *.c\r\n  Port 1\r\n'],
  ['Host a\nHost b\nHost a\n', 'Host b\n'],
  ['User a\n# Host a\nHost ab A !a\n', 'User a\n# Host a\nHost ab A !a\n'],
])('removes a from %j', (text, left) => {
  expect(withoutHost(text, 'a')).toBe(left);
});

it.each([
  ['Host b\n  Port 1', 'Host b\n  Port 1\n\nHost a\n'],
  ['Host a\n  Port 1\n\nHost b\n', 'Host b\n\nHost a\n'],
])('adds a to %j', (text, result) => {
  expect(withHost(text, 'a', 'Host a\n')).toBe(result);
});

it.each([
  ['', '/m', 'Include /m\n'],
  ['User a\r\nPort 1', '/my [m]', 'Include "/my \\\\[m\\\\]"\r\nUser a\r\nPort 1'],
  ['Include /m\n', '/m', 'Include /m\n'],
])('gives %j an Include of %s', (text, path, result) => {
  expect(withInclude(text, path)).toBe(result);
});
