import fc from 'fast-check';
import {
  AddressRefusedError,
  canonicalHost,
  isPublicAddress,
  resolveChecked,
} from './public-address';

describe('isPublicAddress', () => {
  it.each([
    '8.8.8.8',
    '172.15.255.255',
    '172.32.0.0',
    '100.128.0.0',
    '2606:4700::1111',
    '::ffff:8.8.8.8',
    '64:ff9b::808:808',
    '2002:808:808::1',
  ])('accepts %s', (address) => expect(isPublicAddress(address)).toBe(true));

  it.each([
    '0.0.0.0',
    '0.1.2.3',
    '127.0.0.1',
    '127.255.0.1',
    '10.0.0.1',
    '172.16.0.0',
    '172.31.255.255',
    '192.168.1.1',
    '169.254.169.254',
    '168.63.129.16',
    '100.64.0.1',
    '192.0.0.192',
    '198.18.0.1',
    '224.0.0.1',
    '240.0.0.1',
    '255.255.255.255',
    '::',
    '::1',
    'fe80::1',
    'fe80::1%eth0',
    'fec0::1',
    'fd00:ec2::254',
    'ff02::1',
    '2001:db8::1',
    '2001::1',
    '4000::1',
    '::127.0.0.1',
    '::7f00:1',
    '::ffff:7f00:1',
    '::ffff:0:7f00:1',
    '64:ff9b:1::808:808',
    '',
    'example.com',
    '134744072',
  ])('refuses %j', (address) => expect(isPublicAddress(address)).toBe(false));

  it('judges an IPv4 address the same inside a mapped, NAT64 or 6to4 address', () => {
    const property = fc.property(fc.ipV4(), (address) => {
      const hex = Buffer.from(address.split('.').map(Number)).toString('hex');
      const groups = `${hex.slice(0, 4)}:${hex.slice(4)}`;
      for (const form of [`::ffff:${address}`, `64:ff9b::${groups}`, `2002:${groups}::1`]) {
        expect(isPublicAddress(form)).toBe(isPublicAddress(address));
      }
    });
    fc.assert(property, { seed: 1, numRuns: 500 });
  });
});

it.each([
  ['Wiki.Internal.', 'wiki.internal'],
  ['[0:0::1]', '::1'],
  ['::FFFF:7f00:1', '127.0.0.1'],
  ['fe80::1%eth0', 'fe80::1'],
])('spells the host %s as %s', (host, canonical) => expect(canonicalHost(host)).toBe(canonical));

describe('resolveChecked', () => {
  it.each(['localhost', '127.0.0.1', '[::1]'])('refuses %s', (host) =>
    expect(resolveChecked(host)).rejects.toThrow(AddressRefusedError),
  );

  it('keeps only the permitted addresses', async () => {
    const addresses = await resolveChecked('localhost', (address) => address === '127.0.0.1');
    expect(addresses).toContainEqual({ address: '127.0.0.1', family: 4 });
    expect(addresses.filter(({ family }) => family === 6)).toEqual([]);
  });
});
