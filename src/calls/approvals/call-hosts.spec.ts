import type { HostLookup } from '../../catalogue/catalogue-entry';
import type { Call } from '../call';
import { hostsOf } from './call-hosts';

const lookup = { aliases: () => ['staging-1', 'prod-1', 'prod-2'] } as HostLookup;
const LIST = { type: 'array' };

function hostsFor(args: object, properties = {}, grants?: object[]) {
  const target = { entry: { origin: { grants } }, definition: { inputSchema: { properties } } };
  return hostsOf({ args, target } as unknown as Call, lookup);
}

it.each([
  ['a text', { host: 'a', ghost: 'x', note: 'prod-1' }, {}, ['a']],
  ['other spellings', { db_host: 'a', targetHosts: ['c'], hostName: 'b' }, {}, ['a', 'b', 'c']],
  ['a text with several', { hosts: ' a, b\n' }, {}, ['a', 'b']],
  ['an object', { targets: [{ host: 'a' }, { host: 'a' }] }, {}, ['a']],
  ['a default', {}, { host: { default: 'a' } }, ['a']],
  ['no default that is overridden', { host: 'b' }, { host: { default: 'a' } }, ['b']],
  ['a list sent as text', { hosts: `${' '.repeat(400)}["\\u0061"]` }, { hosts: LIST }, ['a']],
  ['JSON that only Python reads', { to: '[{"host": "a", "n": NaN}]' }, { to: LIST }, ['a']],
  ['no text that stays text', { body: '{"host": "a"}' }, { body: { type: 'string' } }, []],
])("finds an upload's hosts in %s", (_, args, properties, hosts) => {
  expect(hostsFor(args, properties)).toEqual(hosts);
});

it("expands a runbook's globs, and knows its aliases under any name", () => {
  expect(hostsFor({ hosts: 'prod-*', from: 'staging-1', note: '*' }, {}, [])).toEqual([
    'prod-1',
    'prod-2',
    'staging-1',
  ]);
});

it('refuses JSON text that is too long to look into', () => {
  expect(() => hostsFor({ to: `[${' '.repeat(1e6)}]` }, { to: LIST })).toThrow('Send "to" as JSON');
});
