import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { BACKENDS } from './backends';
import { GUARANTEES, POLICY_FEATURES, policyRefusal } from './capabilities';

const ALL = ['bwrap', 'e2b-cloud', 'e2b-self-hosted', 'local'];

it('has the same tables as the docs', () => {
  const page = readFileSync(join(__dirname, '../../../docs/reference/sandbox.md'), 'utf8');
  const rows = [...page.matchAll(/^\| (.+?) +\|((?: (?:yes|no) +\|)+)$/gm)].map(
    ([, label, cells]) => [label!.replaceAll('`', ''), ...cells!.match(/yes|no/g)!],
  );
  const cells = (has: (backend: any) => boolean) =>
    BACKENDS.map((one) => (has(one) ? 'yes' : 'no'));
  expect(rows).toEqual([
    ...GUARANTEES.map((each) => [each, ...cells(({ enforces }) => enforces.includes(each))]),
    ...Object.entries(POLICY_FEATURES).map(([feature, { label }]) => [
      label,
      ...cells(({ honours }) => honours.includes(feature)),
    ]),
  ]);
});

it.each([
  [{ network: 'public', secrets: [], grants: [], isolation: 'warm', env: { A: 'b' } }, ALL],
  [{ timeout: 5, workers: 2, memory: 1e8 }, ALL],
  [{ secrets: ['TOKEN'] }, ['bwrap', 'e2b-cloud']],
  [{ grants: [{}] }, ['bwrap', 'e2b-cloud']],
  [{ network: 'none' }, ['bwrap']],
  [{ network: [] }, ['bwrap']],
  [{ mounts: [{ source: '/a', target: '/b' }] }, ['bwrap']],
  [{ disk: 1000 }, ['bwrap', 'local']],
  [{ isolation: 'fresh' }, ['bwrap']],
])('%j is honoured by %j', (policy, names) => {
  const honouring = BACKENDS.filter((backend) => !policyRefusal(backend, policy));
  expect(honouring.map(({ name }) => name)).toEqual(names);
});

it('names every part', () => {
  const policy = { secrets: ['A'], network: ['a.com'], memory: 1e8 };
  expect(policyRefusal({ name: 'local', honours: ['disk'] }, policy)).toContain(
    'The local sandbox cannot honour "secrets", a "network" list or "memory";',
  );
});
