import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { sha256 } from '../../src/common/sha256';
import { type Box, startBox, textOf } from '../support/box';
import { rpc, rpc2026, openSession, send } from '../support/http';
import { clientRefusals } from '../support/schema-rules';

const SHAPES = `
from typing import Annotated, Literal, NamedTuple
from pydantic import BaseModel, Field

class Stop(NamedTuple):
    name: str
    minutes: int = 0

class Route(BaseModel):
    legs: dict[str, list[tuple[float, float]]] | None = None
    stop: Stop | None = None
    onward: list["Route"] = []

@mcp.tool
def locate(point: tuple[float, float], route: Route | None = None, nothing: tuple[()] = ()) -> tuple[str, float]:
    return "north", point[0]

@mcp.tool
def odd(
    order: Literal["", "up"] = "",
    size: Annotated[int, Field(json_schema_extra={"examples": 3, "required": True})] = 1,
    zone: Annotated[str | None, Field(json_schema_extra={"x-mcp-header": "Zone"})] = None,
) -> str:
    return order

@mcp.tool
def query(region: Annotated[str, Field(json_schema_extra={"x-mcp-header": "Region"})] = "none") -> str:
    return region
`;

let box: Box;
let saved: any;
beforeAll(async () => {
  box = await startBox({
    env: { MCP_BOX_TOOLSETS: 'tools,hostops,llms,authoring', STORE_IN_FILE: 'true' },
  });
  saved = await box.must('PUT', '/tools/shapes', SHAPES);
});
afterAll(() => box?.stop());

const listed = async (options = {}) =>
  (await (await box.connect('http-session', { key: box.adminKey, ...options })).listTools()).tools;

describe('published schemas', () => {
  it('hold nothing that a client refuses, built-in tools included', async () => {
    const tools = [...(await listed()), ...(await listed({ view: { compact: 'true' } }))];
    expect(tools.map(({ name }) => name)).toEqual(
      expect.arrayContaining(['locate', 'run', 'box_add_upload', 'call_tool']),
    );
    expect([...tools, ...saved.tools].flatMap(clientRefusals)).toEqual([]);
  });

  it('give a tuple its items, and a wrong length is still refused', async () => {
    const client = await box.connect();
    const { inputSchema } = (await client.listTools()).tools.find(({ name }) => name === 'locate')!;
    expect(inputSchema.properties!.point).toMatchObject({ items: { type: 'number' }, maxItems: 2 });
    const locate = (point: number[]) => client.callTool({ name: 'locate', arguments: { point } });
    expect((await locate([1.5, 2])).structuredContent).toEqual({ result: ['north', 1.5] });
    expect(textOf(await locate([1, 2, 3]))).toContain('at most 2 items');
  });

  it('come with a warning for what cannot be published as it is', async () => {
    expect(saved.warnings).toEqual([expect.stringMatching(/"odd".*x-mcp-header "Zone"/)]);
    const code = '@mcp.tool\ndef weather(città: str): ...';
    const { warnings } = await box.must('PUT', '/tools/weather?dry_run=true', code);
    expect(warnings).toEqual([expect.stringMatching(/"weather".*"città"/)]);
  });

  it('are rewritten from a stored declaration too, with no new import', async () => {
    await box.kill('SIGTERM');
    const directory = join(box.home, 'data', 'declarations');
    const file = join(directory, readdirSync(directory)[0]!);
    const stored = JSON.parse(readFileSync(file, 'utf8'));
    const point = { type: 'array', prefixItems: [{ type: 'boolean' }], minItems: 1, maxItems: 1 };
    stored.declaration.tools[0].inputSchema.properties.point = point;
    stored.checksum = sha256(JSON.stringify(stored.declaration));
    writeFileSync(file, JSON.stringify(stored));
    await box.start();
    const { inputSchema } = (await listed()).find(({ name }) => name === 'locate')!;
    expect(inputSchema.properties!.point).toEqual({ ...point, items: { type: 'boolean' } });
  });
});

describe('a parameter with x-mcp-header', () => {
  const params = (region?: string) => ({ name: 'query', arguments: { region } });
  function call(region: string | undefined, headers: object) {
    const request = rpc2026('tools/call', params(region));
    return send(box.mcpPort, '/mcp', { ...request, headers: { ...request.headers, ...headers } });
  }

  it.each([{}, { 'Mcp-Param-Region': 'us' }, { 'Mcp-Param-Region': '=?base64?ZXU?=' }])(
    'is refused with the headers %j',
    async (headers) => {
      const { status, body } = await call('eu', headers);
      expect([status, JSON.parse(body).error?.code]).toEqual([400, -32020]);
    },
  );

  it("is not let through by another revision's session", async () => {
    expect((await call('eu', await openSession(box.mcpPort))).status).toBe(400);
  });

  it('needs no header where it is left out, or before 2026-07-28', async () => {
    expect((await call(undefined, {})).body).toContain('"text":"none"');
    const { body } = await send(box.mcpPort, '/mcp', rpc('tools/call', params('eu')));
    expect(body).toContain('"text":"eu"');
  });

  it.each(['eu', ' 東京 '])('takes %j from a real client', async (region) => {
    const client = await box.connect('http-2026');
    expect((await client.listTools()).tools.map(({ name }) => name)).toContain('odd');
    expect(textOf(await client.callTool(params(region)))).toBe(region);
  });
});
