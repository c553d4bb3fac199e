import { type Box, startBox, textOf } from '../support/box';
import { eventually } from '../support/eventually';

const CODE = `
from decimal import Decimal
from typing import Annotated, Any
from pydantic import BaseModel, BeforeValidator
from mcp_box import Context

class Line(BaseModel):
    price: Decimal
    weight: float = 0
    parts: list["Line"] = []

@mcp.tool
def show(
    price: Decimal | None = None,
    lines: dict[str, Line] | None = None,
    either: float | str | None = None,
    rounded: Annotated[Decimal, BeforeValidator(round)] | None = None,
    anything: Any = None,
) -> str:
    return " ".join(repr(each) for each in (price, lines, either, rounded, anything) if each is not None)

@mcp.tool
async def pay(default: Decimal) -> str:
    return str(default)

@mcp.tool
def echo(value: Any) -> dict:
    return {"value": value, "type": type(value).__name__}

@mcp.tool
def ask(ctx: Context) -> str:
    ctx.info("before")
    first = ctx.elicit("How many?", int)
    ctx.warning({"between": 1})
    return f"{first} {ctx.elicit('Sure?', bool)}"

@mcp.tool
def fail(password: str) -> None:
    raise ValueError(f"first {'x' * 100_000} last {password}")
`;

let box: Box;
const QUESTIONS = { headers: { Prefer: 'questions' } };

async function post(port: number, path: string, body: string) {
  const response = await fetch(`http://127.0.0.1:${port}${path}`, {
    method: 'POST',
    body,
    headers: {
      Authorization: `Bearer ${box.adminKey}`,
      'Content-Type': 'application/json',
      Accept: 'application/json, text/event-stream',
    },
  });
  return response.text();
}

const rpc = (tool: string, args: string, more = '') =>
  `{"jsonrpc":"2.0","id":1.0,"method":"tools/call","params":{"name":"${tool}","arguments":${args}${more}}}`;

beforeAll(async () => {
  box = await startBox();
  await box.mustAdd('values', CODE);
});

afterAll(() => box?.stop());

describe.each<[string, (tool: string, args: string) => Promise<string>]>([
  ['REST', (tool, args) => post(box.adminPort, `/api/v1/call/${tool}`, args)],
  ['MCP', (tool, args) => post(box.mcpPort, '/mcp', rpc(tool, args))],
  // The fast path takes no request with a member that it does not know.
  ["MCP's SDK", (tool, args) => post(box.mcpPort, '/mcp', rpc(tool, args, ',"other":1'))],
])('over %s', (_, call) => {
  it.each([
    ['{"price":12345678901234567.89}', "Decimal('12345678901234567.89')"],
    ['{"price":19.90,"either":19.90,"anything":1.0}', "Decimal('19.90') 19.9 1.0"],
    [
      '{"lines":{"a":{"price":1.0,"weight":1.50,"parts":[{"price":1.500}]}}}',
      "{'a': Line(price=Decimal('1.0'), weight=1.5, parts=[Line(price=Decimal('1.500'), weight=0, parts=[])])}",
    ],
    ['{"rounded":2.60}', "Decimal('3')"],
  ])('a tool gets %s as %s', async (args, seen) => {
    expect(await call('show', args)).toContain(`"text":"${seen}"`);
  });

  it.each([
    ['1.0', 'float'],
    ['["€",9007199254740993,-0.0,2.0]', 'list'],
  ])('%s comes back as it went', async (value, type) => {
    expect(await call('echo', `{"value":${value}}`)).toContain(
      `"structuredContent":{"value":${value},"type":"${type}"}`,
    );
  });

  it('a built-in tool takes 1.0 as a number', async () => {
    expect(await call('get_call', '{"wait":1.0}')).toContain('"calls":[');
  });
});

it('shows an approver the digits that the tool then gets', async () => {
  await box.must('PUT', '/approval-rules/pay', { tools: ['pay'] });
  const { key } = await box.must('POST', '/keys', { name: 'payer', tools: ['pay'] });
  const options = { key, headers: { Prefer: 'wait=0' } };
  const { call_id } = await box.must('POST', '/call/pay', '{"default":19.90}', options);
  const headers = { Authorization: `Bearer ${box.adminKey}` };
  const shown = await box.admin(`/api/v1/approvals/${call_id}`, { headers });
  expect(await shown.text()).toContain('"arguments":{"default":19.90}');
  await box.must('POST', `/approvals/${call_id}/approve`);
  expect(textOf(await box.must('POST', '/call/get_call', { call_id }, { key }))).toBe('19.90');
  await box.must('DELETE', '/approval-rules/pay');
});

it('asks a REST caller only if it offers to answer, and takes each answer once', async () => {
  expect(textOf(await box.must('POST', '/call/ask', {}))).toContain('cannot be asked');

  const first = await box.api('POST', '/call/ask', {}, QUESTIONS);
  expect(first).toMatchObject({
    status: 202,
    body: {
      status: 'input_required',
      inputRequests: { input: { params: { message: 'How many?' } } },
      logs: [{ level: 'info', data: 'before' }],
    },
  });
  const route = `/questions/${first.body.requestState}`;
  const answer =
    '{"inputResponses":{"input":{"action":"accept","content":{"value":9007199254740993}}}}';
  const { key } = await box.must('POST', '/keys', { name: 'other', tools: ['*'] });
  expect((await box.api('POST', route, answer, { key })).status).toBe(404);
  expect((await box.api('POST', route, { inputResponses: 1 })).status).toBe(422);
  const second = await box.must('POST', route, answer);
  expect(second.logs).toEqual([{ level: 'warning', data: { between: 1 } }]);
  expect((await box.api('POST', route, answer)).status).toBe(404);

  const inputResponses = { input: { action: 'decline' } };
  const last = await box.api('POST', `/questions/${second.requestState}`, { inputResponses });
  expect(last).toMatchObject({ status: 200, body: { call_id: first.body.call_id } });
  expect(textOf(last.body)).toBe('AcceptedElicitation(9007199254740993) DeclinedElicitation()');
});

it('cancels a call that waits for an answer', async () => {
  const { requestState, call_id } = await box.must('POST', '/call/ask', {}, QUESTIONS);
  await box.must('DELETE', `/questions/${requestState}`);
  await eventually(async () => {
    const { items } = await box.must('GET', '/calls?tool=ask');
    expect(items[0]).toMatchObject({ call_id, outcome: 'cancelled' });
  });
});

it("logs both ends of a long error, and masks a secret at the error's end", async () => {
  await box.must('POST', '/call/fail', { password: 'hunter22' });
  await eventually(async () => {
    const [{ error }] = (await box.must('GET', '/calls?tool=fail')).items;
    expect(error).toMatch(/^Traceback[^]*\nValueError: first x+\n…\nx+ last \*\*\*$/);
    expect(error.length).toBeLessThanOrEqual(2000);
  });
});
