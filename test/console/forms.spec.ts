import { DEFAULT_DRAFT, draftOf, policyOf } from '../../src/console/web/policy/policy-draft';
import { withDefaults } from '../../src/tools/policy/policy.dto';

it.each([
  {},
  {
    network: ['db:5432', '*.example.com'],
    env: { A: ' two\nlines ', B: '' },
    timeout: 0.5,
    memory: '1GiB',
    disk: 4096,
  },
  {
    isolation: 'fresh',
    mounts: [
      { source: '/a', target: '/mnt/a' },
      { source: '/b', target: '/mnt/b', writable: true },
    ],
    grants: [
      { tools: ['run', 'get_*'], hosts: ['web-*'] },
      { tools: ['a'], authors: ['key_1'] },
    ],
  },
])('the form gives back the policy %j unchanged', (given) => {
  const policy: any = withDefaults(given as any);
  expect(policyOf(draftOf(policy))).toEqual(policy);
});

it('refuses a variable that is given twice, rather than drop one', () => {
  const env = ['A', 'A '].map((name) => ({ name, value: name }));
  expect(() => policyOf({ ...DEFAULT_DRAFT, env })).toThrow('The variable A is given twice.');
});
