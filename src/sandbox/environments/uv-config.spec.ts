import { combineUvConfigs, otherUvVariables, parseUvConfig, uvSettings } from './uv-config';

const parse = (...texts: string[]) =>
  combineUvConfigs(texts.map((text) => parseUvConfig(text, '/etc/uv/uv.toml')));

it.each([
  ['\uFEFFindex-url = "a"\r\n[pip]\r\nindex-url = "/b"', {}, { index: '/b' }],
  [
    'index = [{ url = "a", default = true }, { name = "corp", url = "b" }]',
    {},
    { index: '/etc/uv/a', extraIndexes: ['corp=/etc/uv/b'] },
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

it("joins the lists of two files, and prefers either's [pip] table", () => {
  const user = 'index-url = "/a"\nfind-links = ["/a"]\nallow-insecure-host = ["a"]';
  const system = 'allow-insecure-host = ["b"]\n[pip]\nindex-url = "/b"\nfind-links = ["/b"]';
  expect(uvSettings(parse(user, system), {})).toEqual({
    index: '/b',
    findLinks: ['/b', '/a'],
    trustedHosts: ['a', 'b'],
  });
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
