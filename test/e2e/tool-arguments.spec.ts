import { python, useTools } from './tool-fixture';

const builtIn = python`
@mcp.tool
def take(s: str | None = None, xs: list[str] = [], n: int | None = None, d: dict = None, any=None):
    return [value for value in (s, xs, n, d, any) if value]

@mcp.tool
def odd_names(_id: int, /, json: str, *, model_config: bool, **rest):
    return [_id, json, model_config, rest]
`;

const models = python`
from __future__ import annotations
import enum
from datetime import date
from typing import Annotated, Literal
from pydantic import BaseModel, Field
from mcp_box import Context

@mcp.tool
def annotated_default(n: Annotated[int, Field(default=1)], s: str):
    return [n, s]

@mcp.tool
def field_default(s: str, n: int = Field(3, description="d")):
    return [n, s]

@mcp.tool
def none_defaults(a: Annotated[int, Field(default=None)], b: str = Field(None, min_length=1)):
    return [a, b]

@mcp.tool
def order(item: Item, speed: Literal["slow", "fast"] = "slow", ctx: Context | None = None):
    return [item.size.name, item.box.due.year, speed, type(ctx).__name__]

@mcp.tool
def named_group(s: Annotated[str, Field(pattern=r"(?P<x>a)")]):
    return s

@mcp.tool
def look_ahead(s: Annotated[str, Field(pattern=r"^(?!b)")]):
    return s

class Size(enum.Enum):
    SMALL = "s"
    LARGE = "l"

class Parcel(BaseModel, strict=True):
    due: date

class Item(BaseModel):
    size: Size
    box: Parcel
`;

// The runner validates built-in types by itself, unless the file has imported pydantic.
const throughPydantic = `import pydantic\n${builtIn.replace(/def (\w+)/g, 'def $1_pydantic')}`;
const tools = useTools({ builtIn, throughPydantic, models });

describe.each(['', '_pydantic'])('take%s', (suffix) => {
  it.each([
    [{ s: '1.2' }, '1.2'],
    [{ s: '{"a":1}' }, '{"a":1}'],
    [{ s: 'null' }, 'null'],
    [{ any: '[1]' }, '[1]'],
    [{ xs: '["a","b"]' }, ['a', 'b']],
    [{ d: '{"a":1}' }, { a: 1 }],
    [{ n: '200' }, 200],
    [{ n: 1, d: null }, 1],
  ])('given %j gets %j', async (args, value) => {
    expect(await tools.json(`take${suffix}`, args)).toEqual([value]);
  });

  it.each([
    [{ n: 'abc' }, /^- n: .*integer.*'abc'/m],
    [{ n: 1.5 }, /^- n: .*1\.5/m],
    [{ s: 5 }, /^- s: .*string/m],
    [{ xs: '["a",2]' }, /^- xs\.1: .*string/m],
    [{ xs: '[broken' }, /^- xs: .*'\[broken'/m],
    [{ typo: 1 }, /^- typo: /m],
    [{ xs: Array(25).fill(0) }, /and 15 more$/],
  ])('given %j fails with %s', async (args, message) => {
    expect(await tools.failure(`take${suffix}`, args)).toMatch(message);
  });

  it('allows any name and kind of parameter', async () => {
    const args = { _id: 1, json: 'j', model_config: true, extra: 2 };
    expect(await tools.json(`odd_names${suffix}`, args)).toEqual([1, 'j', true, { extra: 2 }]);
  });
});

it('publishes one schema for built-in types, with or without pydantic', async () => {
  const { inputSchema } = await tools.listed('take_pydantic');
  expect((await tools.listed('take')).inputSchema).toEqual(inputSchema);
});

it.each([
  ['annotated_default', { default: 1 }],
  ['field_default', { default: 3, description: 'd' }],
])('%s makes n optional', async (name, n) => {
  expect((await tools.listed(name)).inputSchema).toMatchObject({
    properties: { n },
    required: ['s'],
  });
  expect(await tools.json(name, { s: 'x' })).toEqual([n.default, 'x']);
  expect(await tools.failure(name)).toContain('- s: Field required');
});

it('takes null where a Field has None as its default', async () => {
  expect(await tools.json('none_defaults', { a: null, b: null })).toEqual([null, null]);
});

it('resolves postponed hints, builds models and injects the context', async () => {
  const item = { size: 'l', box: { due: '2030-01-02' } };
  expect(await tools.json('order', { item })).toEqual(['LARGE', 2030, 'slow', 'Context']);
});

it('lists enums and nested models in place, and no context', async () => {
  const { inputSchema } = await tools.listed('order');
  expect(Object.keys(inputSchema.properties ?? {})).toEqual(['item', 'speed']);
  expect(inputSchema.properties).toMatchObject({
    item: { properties: { size: { enum: ['s', 'l'] }, box: { required: ['due'] } } },
    speed: { enum: ['slow', 'fast'] },
  });
  expect(JSON.stringify(inputSchema)).not.toMatch(/\$ref|\$defs/);
});

it.each(['named_group', 'look_ahead'])('enforces a pattern with a %s', async (name) => {
  expect(await tools.text(name, { s: 'a' })).toBe('a');
  expect(await tools.failure(name, { s: 'b' })).toContain('- s: String should match pattern');
});
