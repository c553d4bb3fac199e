import { breaks } from './breaks';
import { parseHelp } from './help';
import { routesOf } from './openapi';
import { normalise } from './schema';

/** A row names the one break that must be found, or nothing where there must be none. */
type Row = [name: string, old: any, now: any, found?: string];

function table(title: string, surfaceOf: (part: any) => object, rows: Row[]) {
  describe(title, () => {
    for (const [name, old, now, found] of rows) {
      it(`${found ? 'fails' : 'passes'} ${name}`, () => {
        expect(breaks(surfaceOf(old), surfaceOf(old))).toEqual([]);
        expect(breaks(surfaceOf(old), surfaceOf(now))).toEqual(
          found ? [expect.stringContaining(found)] : [],
        );
      });
    }
  });
}

const text = { type: 'string' };
const integer = { type: 'integer' };
const number = { type: 'number' };
const textOrNull = { type: ['string', 'null'] };
const object = (properties: object, ...required: string[]) => ({
  type: 'object',
  properties,
  required,
});
const list = (items: object) => ({ type: 'array', items });
const map = (additionalProperties: unknown) => ({ type: 'object', additionalProperties });
const tool = ({ input = {}, output = {}, annotations = {} }) => ({
  tools: { t: { input: normalise(input), output: normalise(output), annotations } },
});

table('an input', (input) => tool({ input }), [
  ['a new optional field', object({ a: text }), object({ a: text, b: text })],
  ['a field that became optional', object({ a: text }, 'a'), object({ a: text })],
  ['a looser bound', { ...text, maxLength: 5 }, { ...text, maxLength: 6 }],
  ['a bound that became inclusive', { ...number, exclusiveMinimum: 0 }, { ...number, minimum: 0 }],
  ['a new enum value', { enum: ['a'] }, { enum: ['a', 'b'] }],
  ['an enum that became any text', { enum: ['a'] }, text],
  ['a wider type', integer, { type: ['number', 'null'] }],
  ['a lost field', object({ a: text }), object({}), 'tool > t > input > a is gone'],
  ['a new required field', object({}), object({ a: text }, 'a'), 'a has become required'],
  ['a new bound', text, { ...text, minLength: 1 }, 'minLength 1'],
  ['a shorter length', { ...text, maxLength: 5 }, { ...text, maxLength: 4 }, 'maxLength 4'],
  ['a higher minimum', { ...number, minimum: -2 }, { ...number, minimum: -1 }, 'minimum -1'],
  ['a lower maximum', { ...number, maximum: 2 }, { ...number, maximum: 1 }, 'maximum 1'],
  [
    'an excluded minimum',
    { ...number, minimum: 0 },
    { ...number, exclusiveMinimum: 0 },
    'exclusiveMinimum',
  ],
  [
    'an excluded maximum',
    { ...number, maximum: 9 },
    { ...number, exclusiveMaximum: 9 },
    'exclusiveMaximum',
  ],
  ['a new pattern', text, { ...text, pattern: '^a' }, 'pattern'],
  ['an unknown keyword', text, { ...text, not: { const: 'a' } }, 'narrowed by not'],
  ['a lost enum value', { enum: ['a', 'b'] }, { const: 'a' }, 'has lost "b"'],
  ['text that became an enum', text, { enum: ['a'] }, 'narrowed by enum'],
  ['a lost null', textOrNull, text, 'lost the type null'],
  ['lost fractions', number, integer, 'lost the type number'],
  ['a type where there was none', {}, text, 'lost the type any'],
  [
    'a lost format',
    { ...text, oneOf: [{ format: 'date' }, { format: 'time' }] },
    { ...text, format: 'time' },
    'format',
  ],
  ['another default', { ...integer, default: 1 }, { ...integer, default: 2 }, 'default 1'],
  ['a closed object', map(true), map(false), 'refuses further fields'],
  ['narrower values', map(textOrNull), map(text), '* has lost the type null'],
  ['narrower items', list(object({ a: text })), list(object({})), 'items > a is gone'],
  ['a lost field named like a keyword', object({ title: text }), object({}), 'title is gone'],
]);

table('a result', (output) => tool({ output }), [
  ['a new field', object({ a: text }, 'a'), object({ a: text, b: text }, 'a', 'b')],
  ['a new enum value', { enum: ['a'] }, { enum: ['a', 'b'] }],
  ['a schema where there was none', {}, object({ a: text })],
  ['a lost field', object({ a: text }, 'a'), object({}), 'output > a is gone'],
  [
    'a field that became optional',
    object({ a: text }, 'a'),
    object({ a: text }),
    'a is not always there',
  ],
  ['a field that may be null', object({ a: text }), object({ a: textOrNull }), 'the type null'],
  ['a lost type', textOrNull, text, 'lost the type null'],
  ['another type', integer, text, 'may have the type string'],
  ['a lost enum value', { enum: [0, 1] }, { enum: [0] }, 'has lost 1'],
  ['a lost schema', object({ a: text }), {}, 'may have the type any'],
  ['a lost field of an item', list(object({ a: text })), list(object({})), 'items > a is gone'],
  ['other values', map(text), map(integer), '* may have the type integer'],
]);

it.each([
  [textOrNull, { ...text, nullable: true }],
  [textOrNull, { anyOf: [{ type: 'null' }, text] }],
  [textOrNull, { nullable: true, allOf: [{ $ref: '#/$defs/Name' }], $defs: { Name: text } }],
  [{ const: 'a' }, { ...text, enum: ['a'], description: 'Prose', title: 'A', example: 'a' }],
  [{ enum: [0, 1] }, { ...number, enum: [1, 0] }],
  [{ enum: ['a', null] }, { ...text, enum: ['a'], nullable: true }],
  [
    { ...number, exclusiveMinimum: 0 },
    { ...number, minimum: 0, exclusiveMinimum: true },
  ],
  [
    { ...integer, maximum: Number.MAX_SAFE_INTEGER },
    { ...integer, format: 'int64' },
  ],
  [
    object({ a: text, b: text }, 'a', 'b'),
    { allOf: [object({ a: text }, 'a'), object({ b: text }, 'b')] },
  ],
  [{ type: 'object' }, { ...map({}), propertyNames: text }],
])('reads %j and %j alike', (one, other) => {
  expect(normalise(other)).toEqual(normalise(one));
});

const json = (schema: object) => ({ content: { 'application/json': { schema } } });
const query = (name: string, required = false) => ({ name, in: 'query', required, schema: text });
const api = (operation: object, path = '/a') => ({ paths: { [path]: { post: operation } } });
const inPath = (name: string) => ({ parameters: [{ ...query(name, true), in: 'path' }] });
const named = object({ name: text }, 'name');

table('a route', (document) => ({ routes: routesOf(document) }), [
  ['a renamed path parameter', api(inPath('a'), '/{a}'), api(inPath('b'), '/{b}')],
  [
    'a new status and parameter',
    api({}),
    api({ parameters: [query('q')], responses: { 404: {} } }),
  ],
  [
    'components in place of inline schemas',
    api({ operationId: 'a', requestBody: json(named), responses: { 200: json(named) } }),
    {
      ...api({
        operationId: 'b',
        requestBody: { required: true, ...json({ $ref: '#/components/schemas/Dto' }) },
        responses: { 200: { $ref: '#/components/responses/Done' } },
      }),
      components: { schemas: { Dto: named }, responses: { Done: json(named) } },
    },
  ],
  ['a moved route', api({}), api({}, '/b'), 'route > POST /a is gone'],
  ['a lost parameter', api({ parameters: [query('q')] }), api({}), 'query q is gone'],
  [
    'a required parameter',
    api({}),
    api({ parameters: [query('q', true)] }),
    'query q has become required',
  ],
  [
    'a required body',
    api({}),
    api({ requestBody: { required: true } }),
    'body has become required',
  ],
  [
    'a lost body field',
    api({ requestBody: json(named) }),
    api({ requestBody: json(object({})) }),
    'name is gone',
  ],
  [
    'another status',
    api({ responses: { 200: {} } }),
    api({ responses: { 201: {} } }),
    '200 is gone',
  ],
  [
    'a lost response field',
    api({ responses: { 200: json(named) } }),
    api({ responses: { 200: json(object({})) } }),
    'name is gone',
  ],
  ['a need for a key', api({ security: [] }), api({ security: [{ bearer: [] }] }), 'needs "key"'],
  [
    'another scope',
    api({ security: [{ key: ['call'] }] }),
    api({ security: [{ key: ['admin'] }] }),
    'needs "admin"',
  ],
]);

const command = ([usage, ...options]: string[]) => ({
  commands: {
    c: parseHelp(`Usage: c [options] ${usage}\n\nOptions:\n  ${options.join('\n  ')}\n`).accepts,
  },
});

table('a command', command, [
  ['a new flag and argument', ['<a>'], ['<renamed> [more...]', '--all  everything']],
  ['a lost flag', ['', '--all  everything'], [''], '--all is gone'],
  ['a lost short flag', ['', '-a, --all  x'], ['', '--all  x'], '-a is gone'],
  ['a flag that needs a value', ['', '--all  x'], ['', '--all <n>  x'], 'lost the type boolean'],
  ['a lost argument', ['<a> [b]'], ['<a>'], 'argument 2 is gone'],
  ['a required argument', ['[a]'], ['<a>'], 'argument 1 has become required'],
  ['one word for many', ['[a...]'], ['[a]'], 'lost the type array'],
  [
    'a lost choice',
    ['', '--as <x>  x (choices: "a",\n      "b")'],
    ['', '--as <x>  x (choices: "a")'],
    'lost "b"',
  ],
  [
    'another default',
    ['', '-n <n>  x (default: 20)'],
    ['', '-n <n>  x (default: 10)'],
    'default "20"',
  ],
  ['a lost variable', ['', '--url <u>  x (env:\n      URL)'], ['', '--url <u>  x'], '$URL is gone'],
]);

const [ONLY, EITHER, KEYWORD] = ['POSITIONAL_ONLY', 'POSITIONAL_OR_KEYWORD', 'KEYWORD_ONLY'];
const a = { name: 'a', kind: EITHER };
const b = { name: 'b', kind: EITHER, default: 'None' };

table('a Python function', (parameters) => ({ python: { f: { kind: 'function', parameters } } }), [
  ['a new optional parameter', [a], [a, b]],
  ['a renamed positional-only parameter', [{ ...a, kind: ONLY }], [{ name: 'z', kind: ONLY }]],
  ['a keyword that may be positional', [{ ...b, kind: KEYWORD }], [b]],
  ['a lost parameter', [a, b], [a], 'b cannot be passed'],
  ['a renamed parameter', [b], [{ ...b, name: 'z' }], 'b cannot be passed'],
  ['a moved parameter', [b], [{ ...b, name: 'z' }, b], 'b cannot be passed'],
  ['a parameter that became a keyword', [b], [{ ...b, kind: KEYWORD }], 'b cannot be passed'],
  ['lost **keywords', [{ name: 'rest', kind: 'VAR_KEYWORD' }], [], 'rest cannot be passed'],
  ['a new required parameter', [], [a], 'a has become required'],
  ['a lost default', [b], [{ name: 'b', kind: EITHER }], 'had the default None'],
]);

table('the rest', (surface) => surface, [
  ['a new setting', { settings: { A: '1' } }, { settings: { A: '1', B: '' } }],
  ['a lost setting', { settings: { A: '' } }, { settings: {} }, 'setting > A is gone'],
  ['another default', { settings: { A: '1' } }, { settings: { A: '2' } }, 'was "1" and is "2"'],
  ['a lost tool', tool({}), {}, 'tool > t is gone'],
  ['a lost command', command(['']), {}, 'command > c is gone'],
  [
    'a changed annotation',
    tool({ annotations: { readOnlyHint: true } }),
    tool({ annotations: { readOnlyHint: false } }),
    'readOnlyHint was true',
  ],
  [
    'a tool that left a list',
    { toolLists: { all: ['a', 'b'] } },
    { toolLists: { all: ['b', 'c'] } },
    'has lost "a"',
  ],
  [
    'another MCP status',
    { mcpPort: { '/sse': { GET: 200 } } },
    { mcpPort: { '/sse': { GET: 404 } } },
    'GET was 200',
  ],
  [
    'a function that became async',
    { python: { f: { kind: 'function' } } },
    { python: { f: { kind: 'async function' } } },
    'was "function"',
  ],
]);
