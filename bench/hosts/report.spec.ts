import { verdicts } from './report';

const run = { stdio: [11], http: [13], peer: [39] };
const listing = {
  one: [1000],
  fleet: [3499],
  cached: [5],
  sshG: [500],
  cacheStartedProcess: false,
};

it.each([
  ['figures at their limits', {}, {}, []],
  ['the slower transport, HTTP', { http: [13.5] }, {}, ['0.35x ssh-mcp']],
  ['the slower transport, stdio', { stdio: [14] }, {}, ['0.36x ssh-mcp']],
  ['a faster peer', { peer: [26] }, {}, ['0.50x ssh-mcp']],
  ['one slow round', { stdio: [11, 11, 500] }, {}, []],
  ['a listing that uses its whole budget', {}, { fleet: [3500] }, ['Under 3500 ms']],
  ['a process from the cache', {}, { cacheStartedProcess: true }, ['no process']],
])('judges %s', (_case, runChange, listingChange, missed) => {
  const all = verdicts({ ...run, ...runChange }, { ...listing, ...listingChange });
  expect(all.filter(({ met }) => !met).map(({ text }) => text)).toEqual(
    missed.map((text) => expect.stringContaining(text)),
  );
});
