import { callWithForm } from './files-fixture';
import { python, useTools } from './tool-fixture';

const prelude = python`
import dataclasses, datetime, math
from collections.abc import AsyncIterator, Iterable, Iterator
from typing import Annotated, Any, AsyncGenerator, Generator
from pydantic import BaseModel, Field, RootModel
from mcp_box import Image

GIF = b"GIF89a"

class Point(BaseModel):
    x: float
    label: str = Field("p", serialization_alias="name")

class Tree(BaseModel):
    children: list["Tree"] = []

class Blob(BaseModel):
    data: bytes

@dataclasses.dataclass
class Pair:
    left: int
    right: int

class Opaque:
    def __str__(self):
        return "opaque"

loop = []
loop.append(loop)
`;

/** A tool's name, its return hint, and the expression that it returns. */
type Case<Expected> = [name: string, hint: string, value: string, expected: Expected];

const wrapped: Case<unknown>[] = [
  ['integer', 'int', '5', 5],
  ['string', 'str', '"hi"', 'hi'],
  ['empty_list', 'list[int]', '[]', []],
  ['optional', 'int | None', 'None', null],
  ['models', 'list[Point]', '[Point(x=1.5)]', [{ x: 1.5, name: 'p' }]],
  ['root_model', 'RootModel[list[int]]', '[1]', [1]],
  ['binary', 'bytes', String.raw`b"\xff\x00"`, '/wA='],
  ['binaries', 'list[bytes]', '[b"text"]', ['dGV4dA==']],
  ['nullable_nan', 'float | None', 'math.nan', null],
  ['naive', 'datetime.datetime', 'datetime.datetime(2030, 1, 2, 3, 4)', '2030-01-02T03:04:00'],
  ['naive_time', 'datetime.time', 'datetime.time(3, 4)', '03:04:00'],
  ['duration', 'datetime.timedelta', 'datetime.timedelta(seconds=1.5)', 'PT1.5S'],
  ['surrogate', 'str', String.raw`"a\udc80"`, 'a\ufffd'],
];

const objects: Case<object>[] = [
  ['model', 'Point', 'Point(x=1.5)', { x: 1.5, name: 'p' }],
  ['dict_as_model', 'Point', '{"x": 2}', { x: 2, name: 'p' }],
  ['recursive', 'Tree', 'Tree(children=[Tree()])', { children: [{ children: [] }] }],
  ['data_class', 'Pair', 'Pair(1, 2)', { left: 1, right: 2 }],
  ['loose_dict', 'dict', '{"a": math.inf}', { a: null }],
];

const schemaless: Case<string[]>[] = [
  ['nothing', '', 'None', []],
  ['declared_nothing', 'None', 'None', []],
  ['bare_list', '', '[]', ['[]']],
  ['bare_nan', 'Any', '[math.nan, -math.inf]', ['[null,null]']],
  ['unicode', '', '{"城市": "Москва"}', ['{"城市":"Москва"}']],
  ['surrogate_key', '', String.raw`{"\udc80": 1}`, ['{"\ufffd":1}']],
  ['generator', '', '(n for n in (1, 2))', ['[1,2]']],
  ['opaque', 'Opaque', 'Opaque()', ['opaque']],
];

const gif = { type: 'image', mimeType: 'image/gif', data: 'R0lGODlh' };
const pictures: Case<object[]>[] = [
  ['image', 'Image', 'Image(data=GIF)', [gif]],
  ['images', 'list[Image]', '[Image(data=GIF)] * 2', [gif, gif]],
  ['captioned', 'list', '["Look", Image(data=GIF)]', [{ type: 'text', text: 'Look' }, gif]],
  ['jpeg', '', 'Image(data=GIF, format="JPG")', [{ ...gif, mimeType: 'image/jpeg' }]],
];

const failures: Case<RegExp>[] = [
  ['mismatch', 'int', '"five"', /return type:\n- result: .*integer.*'five'/],
  ['missing', 'Point', '{}', /- result\.x: Field required/],
  ['unvalidated', 'Point', 'Point.model_construct(x="far")', /return type:.*far/s],
  ['nan', 'float', 'math.nan', /NaN or infinity/],
  ['nested_infinity', 'list[Point]', '[Point(x=math.inf)]', /NaN or infinity.*result\.0\.x/s],
  ['blob', 'Blob', String.raw`Blob(data=b"\xff")`, /ser_json_bytes/],
  ['circular', '', 'loop', /contains itself/],
  ['no_picture', '', 'Image(data=b"text")', /No known image format/],
];

const functions = [...wrapped, ...objects, ...schemaless, ...pictures, ...failures].map(
  ([name, hint, value]) => `@mcp.tool\ndef ${name}()${hint && ` -> ${hint}`}: return ${value}`,
);

/** A function that gives 1 and 2, and the type that the schema has for its items. */
const generators = [
  ['def', 'Iterator[int]', 'yield 1; yield 2', 'integer'],
  ['def', 'Generator[int, None, str]', 'yield 1; yield 2; return "unsent"', 'integer'],
  ['def', 'Annotated[Iterable[float], Field(max_length=2)]', 'yield 1; yield 2', 'number'],
  ['def', 'list[int]', 'yield 1; yield 2', 'integer'],
  ['def', 'int', 'yield 1; yield 2', 'integer'],
  ['def', 'Iterator[int]', 'return map(int, "12")', 'integer'],
  ['async def', 'AsyncIterator[int]', 'yield 1; yield 2', 'integer'],
  ['async def', 'AsyncGenerator[int, None]', 'yield 1; yield 2', 'integer'],
  ['async def', 'AsyncIterator[int]', 'return untyped_items(False)', 'integer'],
].map(([def, hint, body, type], index) => ({ name: `items_${index}`, def, hint, body, type }));
const yielding = python`
@mcp.tool
async def untyped_items(fail: bool):
    yield 1
    yield 1 / 0 if fail else 2

@mcp.tool
def optional_points() -> Iterator[Point] | None:
    yield {"x": 1}
`;

const results = [
  prelude,
  ...functions,
  yielding,
  ...generators.map(
    ({ def, name, hint, body }) => `@mcp.tool\n${def} ${name}() -> ${hint}: ${body}`,
  ),
].join('\n');
const tools = useTools({ results }, () => ({ LANG: 'C' }));

it.each(wrapped)('%s: wraps a result of type %s', async (name, _hint, _value, result) => {
  const text = typeof result === 'string' ? result : JSON.stringify(result);
  expect((await tools.listed(name)).outputSchema).toMatchObject({ required: ['result'] });
  expect(await tools.call(name)).toMatchObject({
    content: [{ type: 'text', text }],
    structuredContent: { result },
  });
});

it.each(objects)('%s: sends a %s as an object', async (name, _hint, _value, expected) => {
  expect((await tools.listed(name)).outputSchema).toMatchObject({ type: 'object' });
  expect((await tools.call(name)).structuredContent).toEqual(expected);
  expect(await tools.json(name)).toEqual(expected);
});

it.each(schemaless)('%s: has no output schema', async (name, _hint, _value, texts) => {
  const result = await tools.call(name);
  expect((await tools.listed(name)).outputSchema).toBeUndefined();
  expect(result.isError).toBeFalsy();
  expect(result.content).toEqual(texts.map((text) => ({ type: 'text', text })));
});

it.each(pictures)('%s: sends image blocks', async (name, _hint, _value, content) => {
  expect((await tools.call(name)).content).toEqual(content);
});

it.each(failures)('%s: is an error', async (name, _hint, _value, message) => {
  expect(await tools.failure(name)).toMatch(message);
});

it.each(generators)('lists the items of $def -> $hint: $body', async ({ name, type }) => {
  expect((await tools.listed(name)).outputSchema).toMatchObject({
    properties: { result: { type: 'array', items: { type } } },
  });
  expect((await tools.call(name)).structuredContent).toEqual({ result: [1, 2] });
});

it('lists the items of a generator with no hint or an optional one, and reports its error', async () => {
  expect(await tools.json('untyped_items', { fail: false })).toEqual([1, 2]);
  expect(await tools.json('optional_points')).toEqual([{ x: 1, name: 'p' }]);
  expect(await tools.failure('untyped_items', { fail: true })).toContain('ZeroDivisionError');
});

it('sends a dict as structured content even without a hint', async () => {
  expect((await tools.call('unicode')).structuredContent).toEqual({ 城市: 'Москва' });
});

it('says in the schema that bytes are base64', async () => {
  expect((await tools.listed('binary')).outputSchema).toMatchObject({
    properties: { result: { type: 'string', contentEncoding: 'base64' } },
  });
});

// files.spec.ts has the rest, but only this spec runs on E2B in every test run.
it('passes a file of several pieces in and out', async () => {
  const code = 'from mcp_box import File\n@mcp.tool\ndef same_file(data: File): return data';
  await tools.box().mustAdd('same_file', code);
  const text = 'abcdefg'.repeat(20_000);
  const { body } = await callWithForm(tools.box(), 'same_file', [['data', new File([text], 'a')]]);
  expect(await (await fetch(body.content[0].uri)).text()).toBe(text);
});
