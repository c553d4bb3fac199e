import { draftOf, policyOf } from '../../src/console/web/tools/policy-draft';
import { argumentsOf, fieldsOf } from '../../src/console/web/try/schema-fields';
import { withDefaults } from '../../src/tools/policy/policy.dto';

const $defs = { Size: { enum: ['s', 2] }, Loop: { $ref: '#/$defs/Loop' } };
const sent = (schema: unknown, text: string, required: string[] = []) =>
  argumentsOf(fieldsOf({ properties: { x: schema }, required, $defs }), new Map([['x', text]]));

it.each([
  [{ type: 'string' }, '12', '"12"'],
  [{ type: 'integer' }, '12345678901234567890123', '12345678901234567890123'],
  [{ type: 'number' }, '.5', '0.5'],
  [{ type: 'boolean' }, 'false', 'false'],
  [{ anyOf: [{ type: 'string' }, { type: 'null' }] }, 'true', '"true"'],
  [{ $ref: '#/$defs/Size' }, '"s"', '"s"'],
  [{ type: 'array', items: { type: 'string' } }, 'a, b\nc\n', '["a, b","c"]'],
  [{ type: 'object' }, '{"a": 1}', '{"a": 1}'],
  [{ $ref: '#/$defs/Loop' }, 'words', '"words"'],
  [true, '[1]', '[1]'],
])('a field for %j sends %j as %s', (schema, text, json) => {
  expect(sent(schema, text)).toBe(`{"x":${json}}`);
});

it('sends an empty field only where it is required, and names one that it cannot read', () => {
  expect(sent({ type: 'string' }, '')).toBe('{}');
  expect(sent({ type: 'string' }, '', ['x'])).toBe('{"x":""}');
  expect(() => sent({ type: 'integer' }, '1,"y":2')).toThrow('x must be a number');
});

it.each([
  {},
  {
    network: ['db:5432', '*.example.com'],
    env: { A: ' two\nlines ', B: '' },
    timeout: 0.5,
    memory: '1GiB',
    disk: 4096,
  },
  {
    isolation: 'fresh',
    mounts: [
      { source: '/a', target: '/mnt/a', writable: false },
      { source: '/b', target: '/mnt/b', writable: true },
    ],
    grants: [
      { tools: ['run', 'get_*'], hosts: ['web-*'] },
      { tools: ['a'], authors: ['key_1'] },
    ],
  },
])('the form gives back the policy %j unchanged', (given) => {
  const policy: any = withDefaults(given as any);
  expect(policyOf(draftOf(policy))).toEqual(policy);
});
