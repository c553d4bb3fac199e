import fc from 'fast-check';
import { ADMIN } from '../../access/caller';
import { parseExactJson } from '../../common/exact-json';
import { SecretMask } from '../../common/secret-mask';
import { callEntryOf, withoutSecrets } from './call-entry';
import { CallOutput } from './finished-call';

function entryOf(args: object, mask?: SecretMask) {
  const call = { id: 'id', caller: ADMIN, name: 't', args, output: new CallOutput() };
  const source = { unlogged: ['stdin'] };
  return callEntryOf({ ...call, source, outcome: 'ok', durationMs: 1, endedAt: 0 }, mask);
}

it.each([
  ['a text', { a: 'x'.repeat(1e6) }],
  ['a number', parseExactJson(`{"a":${'1'.repeat(1e6)}}`) as object],
  ['a list', { a: Array(1e5).fill('') }],
  [
    'an object',
    Object.fromEntries(Array.from({ length: 1e5 }, (_, index) => [`key${index}`, index])),
  ],
  ['a name', { ['k'.repeat(1e6)]: 1 }],
])('keeps only the start of %s that is large', (_, args) => {
  expect(JSON.stringify(entryOf(args)).length).toBeLessThan(5000);
});

it('masks by name at any depth, and leaves a count of tokens', () => {
  const args = { stdin: 'x', max_tokens: 5, headers: [{ Authorization: 'x', apiKey: 'x' }] };
  expect(entryOf(args).arguments).toEqual({
    stdin: '***',
    max_tokens: 5,
    headers: [{ Authorization: '***', apiKey: '***' }],
  });
});

it.each([
  [{ command: 'login stored-1 && ls' }, { command: 'login *** && ls' }],
  [{ url: 'db://me:hunter2@db' }, { url: 'db://me:***@db' }],
  [
    { api_keys: ['a'], pin: 1234 },
    { api_keys: ['***'], pin: '***' },
  ],
  [{ secret: { name: 'db', value: 'a' } }, { secret: { name: 'db', value: '***' } }],
  [{ command: 'curl a://b:$(reboot)@c', stdin: 'x'.repeat(1e5) }, undefined],
  [{ secret_name: 'db', passwordFile: '/etc/shadow', drop_secret: true }, undefined],
])('shows an approver all that is no secret: %#', (args, shown) => {
  expect(withoutSecrets(args, new SecretMask(['stored-1']))).toEqual(shown ?? args);
});

it('shows no part of a stored secret, wherever the cut falls', () => {
  const secret = 'Z'.repeat(40);
  const mask = new SecretMask([secret]);
  fc.assert(
    fc.property(fc.integer({ min: 1900, max: 2100 }), (before) => {
      expect(
        JSON.stringify(entryOf({ a: 'x'.repeat(before) + secret }, mask).arguments),
      ).not.toContain('Z');
    }),
    { seed: 7 },
  );
});
