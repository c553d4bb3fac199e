import { explainFailure } from './bwrap-probe';

it.each([
  ['bwrap: setting up uid map: Permission denied', 'AppArmor'],
  ['bwrap: loopback: Failed RTM_NEWADDR: Operation not permitted', 'AppArmor'],
  ['bwrap: Creating new namespace failed: Operation not permitted', 'deploy/seccomp.json'],
  ['bwrap: Failed to make / slave: Permission denied', 'apparmor=unconfined'],
  ["bwrap: Can't mount proc on /newroot/proc: Operation not permitted", 'systempaths=unconfined'],
  ['bwrap: Unknown option --perms', '0.8 or later'],
  ['something new', 'user namespaces'],
])('quotes %j and gives its remedy', (stderr, remedy) => {
  expect(explainFailure(stderr)).toContain(stderr);
  expect(explainFailure(stderr)).toContain(remedy);
});

it("offers Ubuntu's own profile first, then a sysctl that lasts, and says what that opens", () => {
  expect(explainFailure('bwrap: setting up uid map: Permission denied')).toMatch(
    /bwrap-userns-restrict.*every program.*\/etc\/sysctl\.d\//,
  );
});
