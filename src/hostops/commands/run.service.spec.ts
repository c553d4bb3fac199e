import { selectHosts } from './run.service';

const ALIASES = ['web-1', 'web-2', 'web-10', 'db.lan', 'dbxlan'];

it.each([
  [
    ['db.lan', 'web-?', 'web-1'],
    ['db.lan', 'web-1', 'web-2'],
  ],
  [
    ['!web-2', 'web-*'],
    ['web-1', 'web-10'],
  ],
  [['*b*1*'], ['web-1', 'web-10']],
])('%j selects %j', (patterns, hosts) => {
  expect(selectHosts(patterns, ALIASES)).toEqual(hosts);
});

it.each([
  [['web-*', 'web'], 'No alias matches "web"'],
  [['*', '!wbe-1'], 'No alias matches "!wbe-1"'],
  [['!web-1'], 'no host'],
])('refuses %j', (patterns, message) => {
  expect(() => selectHosts(patterns, ALIASES)).toThrow(message);
});
