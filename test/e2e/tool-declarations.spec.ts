import { python, useTools } from './tool-fixture';

const declarations = python`
import functools
from typing import Annotated
from pydantic import Field

@mcp.tool
def bare(a: int, b: int) -> int:
    """Add two numbers.

    Exactly.
    """
    return a + b

@mcp.tool()
async def asynchronous():
    return bare(1, 2)

@mcp.tool(name="renamed", title="A title", description="查询磁盘",
          annotations={"readOnlyHint": True, "destructiveHint": False})
def disk(name: Annotated[str, Field(description="Disk name")], unit: Annotated[str, "A unit"]):
    """Not shown."""

@mcp.tool("named_first")
def other(): ...

@mcp.tool(annotations={"parameters": {"code": {"description": "The code"},
                                      "absent": {"description": "No such parameter"}}})
def lookup(code: str, level: int = 1): ...

def doubled(function):
    @functools.wraps(function)
    def wrapper(*args, **kwargs):
        return 2 * function(*args, **kwargs)
    return wrapper

@mcp.tool
@doubled
def decorated(n: int):
    return n
`;

const withSchemaId = (name: string, type: string) => `
from pydantic import BaseModel
class Item(BaseModel, json_schema_extra={"$id": "urn:example:item"}):
    value: ${type}
@mcp.tool
def ${name}(item: Item) -> Item:
    return item
`;

const tools = useTools({
  declarations,
  windows: '\ufeff@mcp.tool\r\ndef windows():\r\n    return """a\r\nb"""\r\n',
  first: withSchemaId('first', 'int'),
  second: withSchemaId('second', 'str'),
});

it('serves sync and async functions, decorated with and without parentheses', async () => {
  expect(await tools.text('bare', { a: 2, b: 3 })).toBe('5');
  expect(await tools.text('asynchronous')).toBe('3');
});

it('describes a tool by its docstring', async () => {
  expect((await tools.listed('bare')).description).toBe('Add two numbers.\n\nExactly.');
});

it('publishes the name, title, description and hints that it is given', async () => {
  expect(await tools.listed('renamed')).toMatchObject({
    title: 'A title',
    description: '查询磁盘',
    annotations: { readOnlyHint: true, destructiveHint: false },
  });
  expect(await tools.listed('named_first')).toMatchObject({ inputSchema: { type: 'object' } });
});

it('takes descriptions of parameters from Annotated', async () => {
  expect((await tools.listed('renamed')).inputSchema.properties).toEqual({
    name: { type: 'string', description: 'Disk name' },
    unit: { type: 'string', description: 'A unit' },
  });
});

it('takes them from annotations, for the parameters that exist', async () => {
  expect((await tools.listed('lookup')).inputSchema.properties).toEqual({
    code: { type: 'string', description: 'The code' },
    level: { type: 'integer', default: 1 },
  });
});

it('sees through another decorator', async () => {
  expect(await tools.text('decorated', { n: '21' })).toBe('42');
});

it('reads a file with a BOM and CRLF', async () => {
  expect(await tools.text('windows')).toBe('a\nb');
});

it('keeps apart two uploads whose schemas have one $id', async () => {
  expect(await tools.json('first', { item: { value: 1 } })).toEqual({ value: 1 });
  expect(await tools.json('second', { item: { value: 'a' } })).toEqual({ value: 'a' });
});
