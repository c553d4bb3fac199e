import { loginFor } from './sdist-download';

const settings = {
  uvEnv: {
    UV_DEFAULT_INDEX: 'https://main:p%40ss@index.test/simple',
    UV_INDEX: 'https://team:two@index.test/team/simple my-corp=https://corp.test/simple',
    UV_INDEX_MY_CORP_USERNAME: 'corp',
    UV_INDEX_MY_CORP_PASSWORD: 'three',
  },
  uvToml: '[[index]]\nurl = "https://token@toml.test/simple"',
};

it.each([
  ['https://index.test/simple/a/a.zip', 'main:p@ss'],
  ['https://index.test/team/files/a.zip', 'team:two'],
  ['https://corp.test/a.zip', 'corp:three'],
  ['https://toml.test/a.zip', 'token:'],
  ['https://elsewhere.test/simple/a.zip', undefined],
  ['http://index.test/simple/a.zip', undefined],
])('fetches %s as %s', (url, login) => expect(loginFor(url, settings as any)).toBe(login));
