import { portableSchema } from './portable-schema';

const ref = (name: string) => ({ $ref: `#/$defs/${name}` });

it("inlines references, and a field's own description wins", () => {
  const schema = {
    properties: { color: { ...ref('Color'), description: 'field' } },
    $defs: { Color: { enum: ['red'], description: 'class' } },
  };
  expect(portableSchema(schema, 'input')).toEqual({
    properties: { color: { enum: ['red'], description: 'field' } },
  });
});

it('keeps the definition of a model that holds itself', () => {
  const Node = { type: 'object', properties: { next: ref('Node') } };
  expect(portableSchema({ ...ref('Node'), $defs: { Node } }, 'output')).toEqual({
    ...Node,
    $defs: { Node },
  });
});

it('stays small where inlining would double at every level', () => {
  const levels = Array.from({ length: 40 }, (_, n) => [
    `M${n}`,
    { anyOf: [ref(`M${n + 1}`), ref(`M${n + 1}`)] },
  ]);
  const schema = { ...ref('M0'), $defs: { ...Object.fromEntries(levels), M40: {} } };
  expect(JSON.stringify(portableSchema(schema, 'input')).length).toBeLessThan(500_000);
});

it('tells keywords from parameters and data that are named like them', () => {
  const properties = { $id: { default: { $id: 1, $ref: '#/$defs/X', pattern: '(' } }, pattern: {} };
  expect(portableSchema({ $id: 'shared', properties }, 'input')).toEqual({ properties });
});

it.each([
  [String.raw`(?P<x>a)(?P=x)`, String.raw`(?<x>a)\k<x>`],
  [String.raw`\A\d+\\Z\Z`, String.raw`^\d+\\Z$`],
  ['(?x) a b', undefined],
])('spells the pattern %s as %s', (pattern, portable) => {
  expect(portableSchema({ pattern }, 'input').pattern).toBe(portable);
});

it('promises a time zone in no result', () => {
  const schema = { type: 'string', format: 'date-time' };
  expect(portableSchema(schema, 'output')).toEqual({ type: 'string' });
  expect(portableSchema(schema, 'input')).toEqual(schema);
});
