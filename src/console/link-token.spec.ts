import { linkIn, newToken } from './link-token';

const terms = { expiresAt: 1_900_000_000_000, madeBy: 'oauth:ada.é' };
const token = newToken(terms, 'secret');

it('gives back what was signed, under an id of its own', () => {
  expect(linkIn(token, 'secret')).toMatchObject(terms);
  expect(linkIn(newToken(terms, 'secret'), 'secret')!.id).not.toBe(linkIn(token, 'secret')!.id);
});

it('refuses another secret, and a token that is changed in any place', () => {
  expect(linkIn(token, 'other')).toBeUndefined();
  const changed = [...token].map(
    (was, at) => token.slice(0, at) + (was === 'a' ? 'b' : 'a') + token.slice(at + 1),
  );
  const wrong = ['', token.slice(0, -1), `${token}.`, ...changed];
  expect(wrong.filter((each) => linkIn(each, 'secret'))).toEqual([]);
});
