import { egressRules, networkRefusal } from './e2b-network';

it.each([
  ['none', []],
  [[], []],
  [
    ['API.Example.com.', '*.example.org', '93.184.216.34'],
    ['api.example.com', '*.example.org', '93.184.216.34'],
  ],
  [['example.com:443', 'example.com:80'], ['example.com']],
  [['example.com:443', 'example.com'], ['example.com']],
  [['*:80', '*:443'], ['*']],
] as const)('denies all for %j but %j', (network, allowOut) => {
  expect(egressRules({ network })).toEqual({ allowOut, denyOut: ['0.0.0.0/0'] });
});

it.each([[undefined], ['public'], [['*', 'example.com']]] as const)(
  'needs no rules for %j',
  (network) => {
    expect(egressRules({ network })).toBeUndefined();
  },
);

it.each([
  ['example.com:443', 'list both example.com:80 and example.com:443'],
  ['*:443', 'list both *:80 and *:443'],
  ['db.example.com:5432', 'only on ports 80 and 443'],
  ['93.184.216.34:5432', 'list 93.184.216.34 without one'],
  ['10.0.0.5:5432', 'no private address'],
  ['localhost:80', 'no private address'],
  ['[2606:4700::1111]', 'only IPv4'],
])('refuses %s, and never widens it', (entry, reason) => {
  const policy = { network: ['example.org', entry] };
  expect(networkRefusal(policy)).toContain(`cannot honour "${entry}" in "network"`);
  expect(() => egressRules(policy)).toThrow(reason);
});
