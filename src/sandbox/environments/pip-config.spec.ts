import { pipConfigFiles, pipSettings } from './pip-config';

describe('pipSettings', () => {
  it('reads continued values, comments, both separators, a BOM and CRLF', () => {
    const file =
      '\uFEFF[global]\r\nIndex_URL: http://a/\r\nfind-links =\r\n  /x\r\n  # /y\r\n  /z\r\nno-index = Yes';
    expect(pipSettings([file], {})).toEqual({
      index: 'http://a/',
      findLinks: ['/x', '/z'],
      noIndex: true,
    });
  });

  it.each([
    ['a later file', ['[global]\nproxy=a', '[global]\nproxy=b'], {}],
    ['[install]', ['[install]\nproxy=b', '[global]\nproxy=a\n[download]\nproxy=c'], {}],
    ['a variable', ['[install]\nproxy=a'], { PIP_PROXY: 'b' }],
  ])('lets %s win', (_, files, env) => {
    expect(pipSettings(files, env).proxy).toBe('b');
  });
});

it("reads PIP_CONFIG_FILE in place of the user's files, and none where it is /dev/null", () => {
  expect(pipConfigFiles({ PIP_CONFIG_FILE: '/my.conf' }, '/home/me', ['/usr'])).toEqual([
    '/etc/xdg/pip/pip.conf',
    '/etc/pip.conf',
    '/usr/pip.conf',
    '/my.conf',
  ]);
  expect(pipConfigFiles({ PIP_CONFIG_FILE: '/dev/null' }, '/home/me', ['/usr'])).toEqual([]);
});
