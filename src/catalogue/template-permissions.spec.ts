import { namesAllOf, namesExpansion, namesSomeOf } from './template-permissions';

it.each([
  ['*', true, true],
  ['*,!delete_*', true, true],
  ['note://*', true, true],
  ['note://*,!note://payroll.md', true, false],
  ['note://*,!*secret*', true, false],
  ['note://lunch.md', true, false],
  ['note://team-*', true, false],
  ['note://*.txt', false, false],
  ['note://lunch.md,!note://*', false, false],
  ['*_report*', false, false],
])('of note://{}.md, %s names some: %s, and all: %s', (patterns, some, all) => {
  expect(namesSomeOf(patterns.split(','), 'note://{}.md')).toBe(some);
  expect(namesAllOf(patterns.split(','), 'note://{}.md')).toBe(all);
});

it.each([
  ['note://{path*}', { path: 'hr/pay' }, false],
  ['note://{+path}{?format}', { path: 'hr/pay' }, false],
  ['note://{+path}{?format}', { path: 'ops/rota' }, true],
  ['note://{team}/{name}', { team: 'hr' }, false],
  ['note://{team}/{name}', { name: 'pay' }, true],
])('%s with %j stays outside note://hr/: %s', (template, values, named) => {
  expect(namesExpansion(['note://*', '!note://hr/*'], template, values)).toBe(named);
});
