import { toolArguments } from './tool-arguments';

const optional = (schema) => ({ anyOf: [schema, { type: 'null' }] });
const listOf = (type) => ({ type: 'array', items: { type } });
const $defs = { Level: { enum: [1, 2] }, Loop: { $ref: '#/$defs/Loop' } };
const parse = (schema, ...words) =>
  JSON.stringify(toolArguments(words, { properties: { x: schema }, $defs }).x);

test.each([
  [{ type: 'string' }, ['x=007'], '"007"'],
  [{ type: 'string' }, ['x=a=b:=c\n'], '"a=b:=c\\n"'],
  [{ type: 'string' }, ['x='], '""'],
  [optional({ type: 'string' }), ['x=null'], '"null"'],
  [optional({ type: 'string' }), ['x:=null'], 'null'],
  [optional({ type: 'integer' }), ['x=null'], 'null'],
  [{ type: 'integer' }, ['x=+007'], '7'],
  [{ type: 'number' }, ['x=-.5e1'], '-5'],
  [{ type: 'number' }, ['x=12345678901234567.80'], '12345678901234567.80'],
  [{}, ['x=1.0'], '1.0'],
  [{ type: 'boolean' }, ['x=False'], 'false'],
  [{ type: ['string', 'integer'] }, ['x=5'], '5'],
  [{ $ref: '#/$defs/Level' }, ['x=2'], '2'],
  [{ enum: ['1', '2'] }, ['x=2'], '"2"'],
  [{ $ref: '#/$defs/Loop' }, ['x=a'], '"a"'],
  [listOf('string'), ['x=a,b'], '["a,b"]'],
  [listOf('string'), ['x=1', 'x=2'], '["1","2"]'],
  [optional(listOf('integer')), ['x=1'], '[1]'],
  [listOf('integer'), ['x=[1, 2]'], '[1,2]'],
  [{ type: 'object' }, ['x={"a": 1}'], '{"a":1}'],
  [{}, ['x=null'], 'null'],
  [{}, ['x=1,2'], '"1,2"'],
])('%j reads %j as %s', (schema, words, expected) => {
  expect(parse(schema, ...words)).toBe(expected);
});

test.each([
  [{ type: 'integer' }, ['x=1.5'], 'x must be of type integer, but is "1.5"'],
  [{ type: 'number' }, ['x='], 'x must be of type number'],
  [{ type: 'number' }, ['x=1e999'], 'x must be of type number'],
  [listOf('integer'), ['x=[1,'], 'array, as JSON'],
  [{ type: 'string' }, ['x=a', 'x=b'], 'x is given 2 times'],
  [{}, ['x:=oops'], 'x must be JSON'],
  [{}, ['x'], 'Expected name=value'],
  [{}, ['constructor=1'], 'no parameter "constructor". It has: x.'],
])('%j refuses %j', (schema, words, message) => {
  expect(() => parse(schema, ...words)).toThrow(message);
});
