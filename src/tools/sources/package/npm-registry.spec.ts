import { parseNpmName } from './npm-registry';

it.each([
  ['left-pad', 'left-pad', undefined],
  ['left-pad@latest', 'left-pad', undefined],
  ['@scope/name@1.2.3', '@scope/name', '1.2.3'],
  ['JSONStream@>=1 <2', 'JSONStream', '>=1 <2'],
  ['name@next', 'name', 'next'],
])('reads %s', (text, name, version) => {
  expect(parseNpmName(text)).toEqual({ name, version });
});

it.each([
  ...['', '@scope', '--yes', '../up', 'owner/repo', 'https://example.com/a.tgz'],
  ...['a@file:..', 'a@github:b/c', 'a@b.tgz', 'a@.', 'a@npm:b@1'],
])('refuses %j', (text) => {
  expect(() => parseNpmName(text)).toThrow('name a package of the registry');
});
