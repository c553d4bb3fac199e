import { coversCaller, coversHosts, coversTools } from './rule-matching';

const tools = ['*', '!get_*'];

it.each([
  [{}, undefined, true],
  [{ roles: ['a'] }, undefined, false],
  [{ roles: ['a', 'b'] }, ['b'], true],
  [{ exempt_roles: ['a'] }, ['b'], true],
  [{ roles: ['a'], exempt_roles: ['b'] }, ['a', 'b'], false],
])('the rule %j covers a caller with the roles %j: %s', (rule, roles, covered) => {
  expect(coversCaller({ tools, ...rule }, roles)).toBe(covered);
});

it.each([
  [['get_host'], false],
  [['get_host', 'restart'], true],
])('a rule covers the call %j: %s', (chain, covered) => {
  expect(coversTools({ tools }, chain)).toBe(covered);
});

it.each([
  [undefined, [], true],
  [['*'], [], false],
  [['prod-*'], ['staging-1'], false],
  [['prod-*'], ['staging-1', 'prod-1'], true],
  [['*', '!staging-*'], ['staging-1'], false],
  [['prod-1'], ['root@prod-1:22'], true],
  [['Prod-1'], ['PROD-1'], true],
  [['*.prod.example'], ['https://db.prod.example.:8443/a@b'], true],
])('a rule for the hosts %j covers %j: %s', (patterns, hosts, covered) => {
  expect(coversHosts({ tools, hosts: patterns }, hosts)).toBe(covered);
});
