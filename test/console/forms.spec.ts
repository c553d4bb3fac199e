import { draftOf, policyOf } from '../../src/console/web/tools/policy-draft';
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
      { source: '/a', target: '/mnt/a', writable: false },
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
