import 'reflect-metadata';
import { changeKeyOptions, resolveKeyOptions } from './key-options';

const NOW = Date.parse('2030-01-01T00:00:00Z');
const NARROW = { tools: ['run'], hosts: ['web-*'], rate_limit: 5, expires_in: 60 };
const change = (key: object, changes: unknown) =>
  changeKeyOptions(resolveKeyOptions({ name: 'k', ...key }, NOW), changes, NOW);

it.each([
  [
    NARROW,
    { name: 'new' },
    { name: 'new', hosts: ['web-*'], rate_limit: 5, expires_at: '2030-01-01T00:01:00.000Z' },
  ],
  [
    NARROW,
    { rate_limit: null, expires_at: null },
    { rate_limit: null, expires_at: null, tools: ['run'] },
  ],
  [NARROW, { tools: null, roles: ['a', 'a'] }, { tools: [], roles: ['a'] }],
  [NARROW, { scopes: ['admin'], tools: null, hosts: null }, { tools: ['*'], hosts: ['*'] }],
  [{ roles: ['a'] }, { scopes: ['admin'] }, { tools: ['*'] }],
  [{ scopes: ['admin'] }, { scopes: [], roles: ['a'] }, { scopes: ['call'], tools: [] }],
  [{ scopes: ['admin'] }, { name: 'new' }, { scopes: ['call', 'admin'], tools: ['*'] }],
])('changes %j by %j', (key, changes, expected) => {
  expect(change(key, changes)).toMatchObject(expected);
});

it.each([
  [NARROW, { scopes: ['admin'] }, 'cannot narrow it'],
  [{ scopes: ['admin'] }, { tools: ['run'] }, 'cannot narrow it'],
  [{ roles: ['a'] }, { hosts: ['web-1'] }, 'not to its roles'],
  [NARROW, { expires_at: '2029-01-01' }, 'in the future'],
  [NARROW, { sha256: 'x' }, 'There is no field "sha256"'],
  [NARROW, [], 'Expected a JSON object'],
])('refuses to change %j by %j', (key, changes, message) => {
  expect(() => change(key, changes)).toThrow(message);
});
