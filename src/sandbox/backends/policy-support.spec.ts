import { unhonoured } from './policy-support';

const BACKENDS = ['bwrap', 'e2b-cloud', 'e2b-self-hosted', 'local'];

it.each([
  [{ network: 'public', secrets: [], grants: [], isolation: 'warm', env: { A: 'b' } }, BACKENDS],
  [{ timeout: 5, workers: 2, memory: 1e8 }, BACKENDS],
  [{ secrets: ['TOKEN'] }, ['bwrap', 'e2b-cloud']],
  [{ grants: [{}] }, ['bwrap', 'e2b-cloud']],
  [{ network: 'none' }, ['bwrap']],
  [{ network: [] }, ['bwrap']],
  [{ disk: 1000 }, ['bwrap', 'local']],
  [{ isolation: 'fresh' }, ['bwrap']],
])('%j is honoured by %j', (policy, backends) => {
  expect(BACKENDS.filter((name) => !unhonoured(name, policy, 'linux'))).toEqual(backends);
});

it('names every part', () => {
  const policy = { secrets: ['A'], network: ['a.com'], memory: 1e8 };
  expect(unhonoured('local', policy, 'darwin')).toContain(
    'The local sandbox cannot honour "secrets", a "network" list or "memory";',
  );
});
