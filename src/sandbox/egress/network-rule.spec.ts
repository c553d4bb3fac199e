import { hostAndPort } from '../../config/parsers';
import { matches, parseNetworkRule, planForwards, proxyPortBeside } from './network-rule';

it.each([
  ['example.com', 'example.com', undefined],
  [' API.Example.com.:443 ', 'api.example.com', 443],
  ['*.example.com', '*.example.com', undefined],
  ['*:443', '*', 443],
  ['my_db:5432', 'my_db', 5432],
  ['bücher.example', 'xn--bcher-kva.example', undefined],
  ['10.0.0.5:5432', '10.0.0.5', 5432],
  ['[FD00:0::5]:5432', 'fd00::5', 5432],
  ['[::ffff:10.0.0.5]:1', '10.0.0.5', 1],
  ['2606:4700::1111', '2606:4700::1111', undefined],
])('reads %j', (text, host, port) => expect(parseNetworkRule(text)).toEqual({ host, port }));

it.each([
  ...['', 'https://a.com', 'a.com/x', 'a.*.com', '*a.com', 'a b', 'a\nb:1', 'a..b', 'a:'].map(
    (text) => [text, 'expected a host'],
  ),
  ...['10.0.0.0/8', '10.5:80', '10.0.0.256:80', '[a.com]:80', '*.10.0.0.5', '[fe80::1%lo]:1'].map(
    (text) => [text, 'expected a host'],
  ),
  ['a.com:0', 'from 1 to 65535'],
  ['a.com:65536', 'from 1 to 65535'],
  ['10.0.0.5', 'such as 10.0.0.5:5432'],
  ['fd00::5', 'such as [fd00::5]:5432'],
  ['localhost', 'such as localhost:5432'],
])('refuses %j', (text, message) => expect(() => parseNetworkRule(text)).toThrow(message));

it.each([
  ['example.com', 'EXAMPLE.com.:8080', true],
  ['example.com', 'www.example.com:443', false],
  ['example.com:443', 'example.com:80', false],
  ['*.example.com', 'a.b.example.com:443', true],
  ['*.example.com', 'example.com:443', false],
  ['*.example.com', 'badexample.com:443', false],
  ['*:443', '8.8.8.8:443', true],
  ['[fd00::5]:80', '[fd00:0::5]:80', true],
])('%s matches %s: %s', (rule, target, expected) => {
  expect(matches(parseNetworkRule(rule), hostAndPort(target))).toBe(expected);
});

it('forwards loopback entries only, each once', () => {
  const listed = ['db.lan:5432', '10.0.0.5:80', '[::1]:80', 'localhost:3128', '127.0.0.1:3128'];
  const forwards = planForwards(listed.map(parseNetworkRule));
  expect(forwards.map(({ address, target }) => `${address} ${target.port}`)).toEqual([
    '::1 80',
    '127.0.0.1 3128',
  ]);
  expect(proxyPortBeside(forwards)).toBe(3129);
});
