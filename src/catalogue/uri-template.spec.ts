import { fitOf, shapeOf } from './uri-template';

it.each([
  ['a://{x}', 'a://1', 4],
  ['a://{x}', 'b://1', undefined],
  ['a://{x}/data', 'a://1/data', 9],
  ['a://{x}/data', 'a://1/date', undefined],
  ['a://{x}/{y}.md', 'a://1/2.md', 8],
  ['a://{x}/{y}.md', 'a://1.md', undefined],
  ['a://{path*}', 'a://1/2/3', 4],
  ['a://find{?q,limit}', 'a://find', 8],
  ['a://find{?q,limit}', 'a://find?limit=1', 8],
  ['a://b{x}b', 'a://b', undefined],
  ['a://(.*){x}', 'a://anything', undefined],
  ['a://fixed', 'a://fixed', 9],
  ['a://fixed', 'a://fixed/more', undefined],
])('%s fits %s by %s', (template, uri, fit) => {
  expect(fitOf(template, uri)).toBe(fit);
  expect(fitOf(shapeOf(template), uri)).toBe(fit);
});

it.each([
  ['a://{x}', 'a://{y}', true],
  ['a://{x}', 'a://{x*}{?q}', true],
  ['a://{x}', 'a://{x}/{y}', false],
])('%s and %s have one shape: %s', (one, other, same) => {
  expect(shapeOf(one) === shapeOf(other)).toBe(same);
});
