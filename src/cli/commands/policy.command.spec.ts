import { editPolicy } from './policy.command';

const before = { timeout: 5, env: { A: 'a' } };

test.each([
  ['network=none', { ...before, network: 'none' }],
  ['network=a.test, db:5432', { ...before, network: ['a.test', 'db:5432'] }],
  ['secrets=["A"]', { ...before, secrets: ['A'] }],
  ['mounts=/a:/b:rw', { ...before, mounts: [{ source: '/a', target: '/b', writable: true }] }],
  ['memory=2GiB', { ...before, memory: '2GiB' }],
  ['timeout=0.5', { ...before, timeout: 0.5 }],
  ['timeout=', { env: before.env }],
  ['env.B=1', { ...before, env: { A: 'a', B: '1' } }],
  ['env.A=', { ...before, env: {} }],
  ['env.A:=""', { ...before, env: { A: '' } }],
  ['{"workers": 2}', { ...before, workers: 2 }],
])('%s', (edit, after) => {
  expect(editPolicy(before, [edit])).toEqual(after);
});

test('a misspelt field is refused, even with no value', () => {
  expect(() => editPolicy(before, ['timout='])).toThrow('no field "timout"');
});
