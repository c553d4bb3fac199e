import { clientRefusals } from '../../../test/support/schema-rules';
import { forClients } from './client-schema';

const [text, number] = [{ type: 'string' }, { type: 'number' }];
const array = (rest: object) => ({ type: 'array', ...rest });
const header = (name: unknown, type = 'string') => ({ type, 'x-mcp-header': name });

function published(schema: object) {
  const tool = forClients({ name: 'tool', inputSchema: { type: 'object', ...schema } });
  expect(clientRefusals(tool)).toEqual([]);
  return tool.inputSchema;
}

it.each([
  [array({}), array({ items: {} })],
  [array({ items: true }), array({ items: {} })],
  [{ type: ['array', 'null', 'null'] }, { type: ['array', 'null'], items: {} }],
  [array({ prefixItems: [text] }), array({ prefixItems: [text], items: {} })],
  [
    array({ prefixItems: [text, number, text], items: false }),
    array({ prefixItems: [text, number, text], maxItems: 3, items: { anyOf: [text, number] } }),
  ],
  [
    array({ items: [text], additionalItems: number }),
    array({ prefixItems: [text], items: number }),
  ],
  [true, {}],
  [{ type: 'str', required: true, exclusiveMinimum: true, description: null }, {}],
  [{ enum: ['a', 'a'] }, { enum: ['a'] }],
  [{ enum: ['', 'a'], description: 'Order.' }, { description: 'Order.\nOne of: "", "a".' }],
  [
    { type: 'object', required: ['id'] },
    { type: 'object', required: ['id'], properties: { id: {} } },
  ],
  [{ default: array({}) }, { default: array({}) }],
  [header('Region'), header('Region')],
  [header('Two words'), text],
  [header('Price', 'number'), number],
  [array({ items: header('Region') }), array({ items: text })],
])('publishes the parameter %j as %j', (given, expected) => {
  expect(published({ properties: { given } }).properties).toEqual({ given: expected });
});

it('keeps the first of two headers that differ only in case', () => {
  const { properties } = published({ properties: { a: header('Zone'), b: header('zone') } });
  expect(properties).toEqual({ a: header('Zone'), b: text });
});

it('gives a tool with no parameters its properties', () => {
  expect(published({})).toEqual({ type: 'object', properties: {} });
});

it('joins the alternatives at the top', () => {
  const schema = {
    required: ['id'],
    allOf: [{ properties: { name: text }, required: ['name'] }],
    oneOf: [{ properties: { id: text } }, { properties: { id: number, page: number } }],
    not: { required: ['name', 'page'] },
  };
  expect(published(schema)).toEqual({
    type: 'object',
    required: ['id', 'name'],
    properties: { id: { anyOf: [text, number] }, name: text, page: number },
  });
});
