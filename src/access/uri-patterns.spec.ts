import { isUriNamedBy } from './uri-patterns';

it.each([
  ['*', 'anything at all', true],
  ['note://*', 'note://a?b=1#c', true],
  ['note://café', 'note://caf%C3%A9', true],
  ['note://my%20list', 'note://my list', true],
  ['https://example.com', 'https://example.com', true],
  ['find://all?q=*', 'find://all?q=milk', true],
  ['find://all?q=*', 'find://all', false],
  ['note://%2A', 'note://payroll', false],
  ['note://*.md', 'note://C%23.md', true],
  ['note://*.md', 'note://payroll#.md', false],
  ['note://*.md', 'note://payroll?.md', false],
  ['file:///public/*', 'file:///public/a/../b', true],
  ['file:///public/*', 'file:///public/../private', false],
  ['file:///public/*', 'file:///public/%2e%2e/private', false],
  ['file:///public/*', 'file:///public/..%2Fprivate', false],
  ['*,!note://payroll', 'note://payrolls', true],
  ['*,!note://payroll', 'NOTE://payroll', false],
  ['*,!note://my%20pay', 'note://my pay', false],
  ['*,!note://café*', 'note://c%61fé%ZZ', false],
  ['*,!https://example.com/pay', 'https://EXAMPLE.com:443/a/../pay', false],
])('%s names %s: %s', (patterns, uri, named) => {
  expect(isUriNamedBy(patterns.split(','), uri)).toBe(named);
});
