import { python, useTools } from './tool-fixture';

const tools = useTools({
  schemas: python`
from typing import Annotated
from pydantic import AnyUrl, Field

Int64 = Annotated[int, Field(ge=0, le=2**63 - 1)]

@mcp.tool
def row(id: Int64 = 9007199254740993) -> Int64:
    return id

@mcp.tool
def price() -> Annotated[float, Field(multiple_of=0.01)]:
    return 19.99

@mcp.tool
def word() -> Annotated[str, Field(pattern=r"^\w+$")]:
    return "城市"

@mcp.tool
def link() -> AnyUrl:
    return AnyUrl("https://example.com/a?x[]=1")
`,
});

it('lists no bound or default that a client would round, and still applies them', async () => {
  const { inputSchema } = await tools.listed('row');
  expect(inputSchema.properties).toEqual({ id: { type: 'integer', minimum: 0 } });
  expect(await tools.text('row')).toBe('9007199254740993');
  expect(await tools.failure('row', { id: '9223372036854775808' })).toContain('less than or equal');
});

it.each([
  ['price', '19.99'],
  ['word', '城市'],
  ['link', 'https://example.com/a?x[]=1'],
])('a strict client accepts the result of %s', async (name, text) => {
  expect(await tools.text(name)).toBe(text);
});
