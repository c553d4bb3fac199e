import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { BACKENDS } from './backends';
import { BASIC_GUARANTEES, POLICY_FEATURES, policyRefusal } from './capabilities';

const ALL = ['bwrap', 'e2b-cloud', 'e2b-self-hosted', 'local'];

it('has the same table as the docs', () => {
  const page = readFileSync(join(__dirname, '../../../docs/reference/sandbox.md'), 'utf8');
  const [table = ''] = /^\| Backend .*?\n\n/ms.exec(page) ?? [];
  const rows = table
    .trim()
    .replaceAll('`', '')
    .split('\n')
    .slice(2)
    .map((row) => row.split(/ *\| */).slice(1, -1));
  const shortNames = {
    'memory of the whole worker': 'worker memory',
    'the process limit': 'process count',
    'the size of scratch space': 'scratch size',
    'the system call filter': 'seccomp',
  };
  const fieldOf = (feature) => /"(\w+)"/.exec(POLICY_FEATURES[feature].label)![1];
  expect(rows).toEqual(
    BACKENDS.map(({ name, enforces, honours }) => [
      name,
      enforces
        .filter((each) => !BASIC_GUARANTEES.includes(each))
        .map((each) => shortNames[each] ?? each)
        .join(', ') || 'nothing',
      honours.length === Object.keys(POLICY_FEATURES).length
        ? 'everything'
        : [...new Set(honours.map(fieldOf))].join(', '),
    ]),
  );
  for (const { enforces } of BACKENDS)
    expect(enforces).toEqual(expect.arrayContaining(BASIC_GUARANTEES));
});

it.each([
  [{ network: 'public', secrets: [], grants: [], isolation: 'warm', env: { A: 'b' } }, ALL],
  [{ timeout: 5, workers: 2, memory: 1e8 }, ALL],
  [{ secrets: ['TOKEN'] }, ['bwrap', 'e2b-cloud']],
  [{ grants: [{}] }, ['bwrap', 'e2b-cloud']],
  [{ network: 'none' }, ['bwrap', 'e2b-cloud']],
  [{ network: [] }, ['bwrap', 'e2b-cloud']],
  [{ network: ['api.example.com'] }, ['bwrap', 'e2b-cloud']],
  [{ network: ['db.lan:5432'] }, ['bwrap']],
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
