import { commaSeparated, hostAndPort } from '../../config/parsers';
import { checkAddress } from './egress-dialer.service';

const policy = {
  allow: commaSeparated(hostAndPort)(
    'wiki.internal:443, 10.0.0.5:80, [fd00:0::5]:80, localhost:47070, 10.0.0.9:47070',
  ),
  boxPorts: [47070, 47071],
  ownAddresses: ['192.168.1.2', '9.9.9.9'],
};

it.each([
  ['example.com:443', '8.8.8.8', 'allowed'],
  ['example.com:47070', '8.8.8.8', 'allowed'],
  ['example.com:443', '10.0.0.5', 'private'],
  ['example.com:22', '9.9.9.9', 'private'],
  ['wiki.internal:443', '10.1.1.1', 'allowed'],
  ['wiki.internal.:443', '10.1.1.1', 'allowed'],
  ['wiki.internal:80', '10.1.1.1', 'private'],
  ['a.wiki.internal:443', '10.1.1.1', 'private'],
  ['alias.internal:80', '::ffff:10.0.0.5', 'allowed'],
  ['[fd00::5]:80', 'fd00::5', 'allowed'],
  ['10.0.0.9:47070', '10.0.0.9', 'allowed'],
  ['localhost:47070', '127.0.0.1', 'box'],
  ['localhost:47070', '::1', 'box'],
  ['a.example:47071', '127.8.8.8', 'box'],
  ['a.example:47071', '0.0.0.0', 'box'],
  ['a.example:47071', '::', 'box'],
  ['a.example:47071', '::ffff:192.168.1.2', 'box'],
  ['a.example:47071', '9.9.9.9', 'box'],
])('judges %s at %s: %s', (target, address, verdict) => {
  expect(checkAddress(hostAndPort(target), address, policy)).toBe(verdict);
});
