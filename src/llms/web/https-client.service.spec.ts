import { checkUrl } from './https-client.service';

it.each([
  ['http://example.com/', 'only https'],
  ['file:///etc/passwd', 'only https'],
  ['example.com', 'not a URL'],
  ['https://user:secret@example.com/', /^The URL for example.com holds credentials/],
  ...[
    'localhost.',
    'a.localhost',
    'wiki',
    'db.internal',
    '10.1.2.3',
    '0x7f.1',
    '[::1]',
    '[::ffff:10.0.0.1]',
    '[fd00::1]',
  ].map((host) => [`https://${host}/`, 'HOSTOPS_MCP_LLMS_ALLOW_HOSTS']),
])('refuses %s', (url, reason) => {
  expect(() => checkUrl(String(url), ['other.internal'])).toThrow(reason);
});

it.each([
  ['https://Example.com/a#b', 'https://example.com/a'],
  ['https://wiki.internal:8443/', 'https://wiki.internal:8443/'],
])('passes %s', (url, checked) => {
  expect(checkUrl(url, ['WIKI.internal']).href).toBe(checked);
});
