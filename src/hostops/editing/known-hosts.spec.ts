import { compareKeys, keysOf, knownName, withKeys, withoutName } from './known-hosts';

it.each([
  ['Web', 22, undefined, 'web'],
  ['web', 2222, undefined, '[web]:2222'],
  ['web', 2222, 'pool', 'pool'],
])('files %s:%d with the key alias %s under %s', (hostname, port, keyAlias, name) => {
  expect(knownName(hostname, port, keyAlias)).toBe(name);
});

it.each([
  ['web t K\n[web]:2 t K\n', 'web', '[web]:2 t K\n', 1],
  ['web t K\r\n[web]:2 t K', '[web]:2', 'web t K\r\n', 1],
  ['db,WEB,mail t K note\n', 'web', 'db,mail t K note\n', 1],
  ['# web t K\nw* t K\n@revoked web t K\nweb2 t K\nbroken\n', 'web', undefined, 0],
])('from %j forgets %s', (text, name, left, removed) => {
  expect(withoutName(text, name)).toEqual({ text: left ?? text, removed });
});

it('finds keys by name, hash and wildcard', () => {
  const text = withKeys('w?b,db t A\n*,!web t B', 'web', [{ type: 't', base64: 'C' }], true);
  expect(keysOf(text, 'web').map(({ base64 }) => base64)).toEqual(['A', 'C']);
  expect(keysOf(text, 'mail').map(({ base64 }) => base64)).toEqual(['B']);
});

it.each([
  ['', 'new'],
  ['@cert-authority web ed X', 'new'],
  ['web ed E', 'trusted'],
  ['web ed X\nweb ed E', 'trusted'],
  ['web ed X', 'changed'],
  ['web ed E\nweb rsa X', 'changed'],
  ['web ecdsa X', 'changed'],
  ['web ed E\n@revoked * rsa R', 'revoked'],
])('with %j on file, the keys ed E and rsa R are %s', (text, verdict) => {
  const offered = keysOf('web ed E\nweb rsa R', 'web');
  expect(compareKeys(offered, keysOf(text, 'web'))).toBe(verdict);
});
