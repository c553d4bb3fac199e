import { explainNpmFailure } from '../../../sandbox/environments/node/npm';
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

it("leaves npm's stack out of a failed request", () => {
  const said = [
    'code ECONNREFUSED',
    'FetchError: connect ECONNREFUSED',
    '    at ClientRequest.emit (/usr/lib/node_modules/npm/index.js:5:28) {',
    "  code: 'ECONNREFUSED',",
    '  port: 4873',
    '}',
  ];
  const stderr = said.map((line) => `npm error ${line}`).join('\n');
  expect(explainNpmFailure(stderr)).toBe('FetchError: connect ECONNREFUSED');
});
