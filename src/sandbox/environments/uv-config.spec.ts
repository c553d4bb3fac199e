import { otherUvVariables, parseUvConfig, uvSettings } from './uv-config';

const parse = (text: string) => parseUvConfig(text, '/etc/uv/uv.toml');

it.each([
  ['\uFEFFindex-url = "a"\r\n[pip]\r\nindex-url = "b"', {}, { index: 'b' }],
  [
    'index = [{ url = "a", default = true }, { name = "corp", url = "b" }]',
    {},
    { index: 'a', extraIndexes: ['corp=b'] },
  ],
  [
    'index = [{ url = "a", explicit = true }, { url = "/b", format = "flat" }]',
    {},
    { findLinks: ['/b'] },
  ],
  ['index-url = "a"', { UV_DEFAULT_INDEX: 'b' }, { index: 'b' }],
  ['find-links = ["c"]', { UV_FIND_LINKS: 'a,b' }, { findLinks: ['a', 'b', '/etc/uv/c'] }],
  ['no-index = true\nno-binary = true', {}, { noIndex: true }],
])('reads %j with %j', (file, env, settings) => {
  expect(uvSettings(parse(file), env)).toEqual(settings);
});

it('passes on the settings that only uv has, variables first', () => {
  const config = parse('offline = true\nno-proxy = ["a", "b"]\nhttps-proxy = "file"');
  expect(otherUvVariables(config, { https_proxy: 'variable' })).toMatchObject({
    UV_OFFLINE: 'true',
    NO_PROXY: 'a,b',
    HTTPS_PROXY: 'variable',
  });
});

it('names a broken file without quoting it', () => {
  expect(() => parse('index-url = secret')).toThrow(/^\/etc\/uv\/uv.toml is not(?![^]*secret)/);
});
