import { callerOfClaims } from './token-claims';

it.each([
  ['groups', ['staff', 'sre'], ['operator']],
  ['groups', 'sre', ['operator']],
  ['groups', 'sre interns', []],
  ['scope', 'openid sre', ['operator']],
])('gives a token whose %s is %j the roles %j', (rolesClaim, value, expected) => {
  const roles = [{ value: 'sre', role: 'operator' }];
  const oauth = { claim: 'scope', rules: [], rolesClaim, roles };
  expect(callerOfClaims({ [rolesClaim]: value }, oauth).claims?.roles).toEqual(expected);
});
