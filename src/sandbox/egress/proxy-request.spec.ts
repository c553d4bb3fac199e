import {
  endToEndHeaders,
  errorResponse,
  forwardTarget,
  ProxyError,
  tunnelTarget,
} from './proxy-request';

it.each([
  ['Example.com:443', 'example.com', 443],
  ['example.com:80', 'example.com', 80],
  ['[::1]:8080', '::1', 8080],
  ['0x7f.1:22', '127.0.0.1', 22],
])('reads CONNECT %s', (authority, host, port) => {
  expect(tunnelTarget(authority)).toEqual({ host, port });
});

it.each(['', 'a', 'a:0', 'a:65536', 'u@a:1', 'a/b:1', '::1:80', `${'a'.repeat(300)}:1`])(
  'refuses CONNECT %j',
  (authority) => expect(() => tunnelTarget(authority)).toThrow(ProxyError),
);

it.each([
  ['http://a.example', 80, '/'],
  ['http://a.example?q', 80, '/?q'],
  ["http://a.example:81/x/../%2f?q='1'", 81, "/x/../%2f?q='1'"],
])('forwards %s with its path as written', (url, port, path) => {
  expect(forwardTarget(url)).toMatchObject({ target: { host: 'a.example', port }, path });
});

it.each(['/', '*', 'https://a/', 'file:///a', 'http://', 'http://a:0/'])('refuses GET %s', (url) =>
  expect(() => forwardTarget(url)).toThrow(ProxyError),
);

it('drops the headers that are meant for the proxy', () => {
  const raw = ['Proxy-Authorization', 'x', 'X-Note', 'connection', 'Connection', 'keep-alive'];
  expect(endToEndHeaders(raw)).toEqual(['X-Note', 'connection']);
});

it('keeps a refusal on its status line', () => {
  expect(errorResponse(new ProxyError(403, 'a\r\nb: é'))).toMatch(/^HTTP\/1.1 403 a\?\?b: \?\r\n/);
});
