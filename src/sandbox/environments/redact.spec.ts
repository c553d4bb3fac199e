import { redact } from './redact';

it.each([
  ['Failed: `https://me:p@s/s@example.com/simple/a/`', 'Failed: `https://example.com/…`'],
  ['url (http://token@example.com:81/simple), then', 'url (http://example.com:81/…), then'],
  ['https://example.com/token/simple?key=token', 'https://example.com/…'],
  ['proxy = "me:secret@example.com:3128"', 'proxy = "example.com:3128"'],
  ['error: you require a>=1', 'error: you require a>=1'],
])('redacts %j', (text, shown) => {
  expect(redact(text)).toBe(shown);
});
