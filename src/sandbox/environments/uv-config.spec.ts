import { asksForBuilds, uvSettings } from './uv-config';

it.each([
  ['index-url = "a"\n[pip]\nindex-url = "b"', {}, { index: 'b' }],
  [
    '[[index]]\nurl = "a"\ndefault = true\n[[index]]\nurl = "b"',
    {},
    { index: 'a', extraIndexes: ['b'] },
  ],
  ['[[index]]\nurl = "a"\nexplicit = true', {}, {}],
  ['index-url = "a"', { UV_DEFAULT_INDEX: 'corp=http://b/?x=1' }, { index: 'http://b/?x=1' }],
  ['no-index = true', { UV_FIND_LINKS: 'a,b' }, { noIndex: true, findLinks: ['a', 'b'] }],
  ['not toml', {}, {}],
])('reads %j with %j', (file, env, settings) => {
  expect(uvSettings([file], env)).toEqual(settings);
});

it.each([
  ['no-binary = true', true],
  ['no-binary-package = ["a"]', true],
  ['pip = { "no-binary" = [\n"a"] }', true],
  ['no-binary = false\nno-binary-package = []', false],
  ['# no-binary = true', false],
])('tells whether %j asks for builds', (file, asks) => {
  expect(asksForBuilds(file)).toBe(asks);
});
