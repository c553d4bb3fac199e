import { formatJson, parseJson } from '../../src/console/web/lib/exact-json';
import { draftOf, fitted, Members, readDraft, Typed } from '../../src/console/web/try/draft';
import { objectOf, shapeOf } from '../../src/console/web/try/shape';

const $defs = {
  Size: { enum: ['s', 2, null] },
  Loop: { $ref: '#/$defs/Loop' },
  Chain: { type: 'object', properties: { next: { $ref: '#/$defs/Chain' } }, required: ['next'] },
};
const compact = (members: Members) => formatJson(readDraft(members).json).replace(/\s/g, '');
const holding = (text: string, reading: Typed['reading']) =>
  new Members([{ key: 'x', value: new Typed(text, reading) }]);

it.each([
  [{ anyOf: [{ type: 'string' }, { type: 'null' }] }, ['string'], true],
  [{ type: ['integer', 'boolean'] }, ['boolean', 'integer'], false],
  [{ anyOf: [{ type: 'number' }, { type: 'string' }] }, ['string', 'number'], false],
  [{ allOf: [{ $ref: '#/$defs/Size' }] }, ['choice'], true],
  [{ type: 'string', oneOf: [{ const: 'a' }, { const: 'b' }] }, ['choice'], false],
  [{ $ref: '#/$defs/Loop' }, ['JSON or text'], true],
  [{ $ref: '#/$defs/Missing' }, ['JSON or text'], true],
  [true, ['JSON or text'], true],
])('%j is sent as one of %j; or as null: %s', (schema, labels, nullable) => {
  const shape = shapeOf(schema, { $defs });
  expect([shape.variants.map(({ label }) => label), shape.nullable]).toEqual([labels, nullable]);
});

it.each([
  ['.50', 'number', '0.50'],
  [' -007 ', 'number', '-7'],
  ['5.', 'number', '5.0'],
  ['+1E400', 'number', '1E400'],
  ['null', 'any', 'null'],
  ['"1"', 'any', '"1"'],
  ['1,2', 'any', '"1,2"'],
] as const)('%j, read as %s, is sent as %s', (text, reading, json) => {
  expect(compact(holding(text, reading))).toBe(`{"x":${json}}`);
});

it.each([
  [holding('1,"y":2', 'number'), 'x must be a number'],
  [holding('0x10', 'number'), 'x must be a number'],
  [holding('.', 'number'), 'x must be a number'],
  [holding('[1,', 'any'), 'x must be JSON'],
  [holding('word', 'json'), 'x must be JSON'],
  [new Members([true, false].map((value) => ({ key: 'x', value }))), 'x is given twice'],
])('names what is wrong with %j', (members, problem) => {
  expect(readDraft(members).problems).toEqual([expect.stringContaining(problem)]);
});

it.each([
  [{ type: 'integer' }, '{"x":"text","gone":1}', '{}'],
  [{ type: 'string' }, '{"x":null}', '{}'],
  [{ type: 'array', items: { enum: ['a'] } }, '{"x":["b","a"]}', '{"x":["a"]}'],
  [{ properties: { n: { type: 'number' } } }, '{"x":{"n":1.0,"gone":2}}', '{"x":{"n":1.0}}'],
])('under the new schema %j, %s becomes %s', (x, before, after) => {
  const members = draftOf(parseJson(before)) as Members;
  expect(compact(fitted(members, objectOf({ properties: { x } })))).toBe(after);
});

it('stops filling in a model that requires itself', () => {
  const filled = fitted(new Members(), objectOf({ ...$defs.Chain, $defs }));
  expect(compact(filled)).toBe(`${'{"next":'.repeat(5)}{}${'}'.repeat(5)}`);
});
