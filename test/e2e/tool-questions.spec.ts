import type { ElicitResult } from '@modelcontextprotocol/client';
import { textOf } from '../support/box';
import type { TransportName } from '../support/client';
import { eventually } from '../support/eventually';
import { VARIANT } from '../support/variant';
import { python, useTools } from './tool-fixture';

const asking = python`
import asyncio, dataclasses, datetime, enum, os, uuid
from concurrent.futures import ThreadPoolExecutor
from typing import Literal
from pydantic import BaseModel, Field
from mcp_box import Context, ElicitationError, mcp

WORKER = uuid.uuid4().hex

class Size(enum.Enum):
    SMALL = "s"
    LARGE = "l"

class Order(BaseModel):
    day: datetime.date = Field(description="When")
    size: Size
    note: str | None = None

@dataclasses.dataclass
class Nested:
    order: Order

def said(answer):
    return f"{answer.data} from {os.getpid()}" if answer.action == "accept" else answer.action

@mcp.tool
def plain(ctx: Context, tag: str = "Ada"):
    return said(ctx.elicit(tag, str))

@mcp.tool
def threaded(ctx: Context, tag: str = "Ada"):
    with ThreadPoolExecutor() as pool:
        return said(pool.submit(ctx.elicit, tag, str).result())

@mcp.tool
async def awaited(ctx: Context, tag: str = "Ada"):
    return said(await ctx.elicit(tag, str))

@mcp.tool
async def handed_off(ctx: Context, tag: str = "Ada"):
    return said(await asyncio.to_thread(ctx.elicit, tag, str))

@mcp.tool
def typed(kind: str, ctx: Context):
    return repr(ctx.elicit("Which?", eval(kind)).data)

@mcp.tool
async def forgets_await(ctx: Context):
    return ctx.elicit("Who?", str).data

@mcp.tool
def make_do(ctx: Context):
    try:
        return said(ctx.elicit("Who?", str))
    except ElicitationError as error:
        return str(error)

@mcp.tool
async def worker():
    return WORKER
`;
const KINDS = ['plain', 'threaded', 'awaited', 'handed_off'];

const tools = useTools({ asking });

const accept = (value): ElicitResult => ({ action: 'accept', content: { value } });
const echo = ({ message }) => accept(message);

async function answering(answer, transport: TransportName = 'http-session') {
  const client = await tools.box().connect(transport, { capabilities: { elicitation: {} } });
  client.setRequestHandler('elicitation/create', ({ params }) => answer(params));
  return async (name: string, args = {}, options = {}) =>
    textOf(await client.callTool({ name, arguments: args }, options));
}

/** Answers no question until that many are open. */
function together(count: number) {
  const held = [];
  return (params) =>
    new Promise((resolve) => {
      if (held.push(() => resolve(echo(params))) === count) for (const answer of held) answer();
    });
}

// One for each way of asking. input-requests.spec.ts has the same requests on every transport.
it.each(['http-2026', 'http-session', 'sse'] as const)(
  'asks from sync tools, async tools and their threads, on %s',
  async (transport) => {
    const call = await answering(echo, transport);
    for (const kind of KINDS) expect(await call(kind, { tag: kind })).toMatch(`${kind} from`);
  },
);

it.each(['decline', 'cancel'])('tells the tool that the user chose to %s', async (action) => {
  const call = await answering(() => ({ action }));
  expect([await call('plain'), await call('awaited')]).toEqual([action, action]);
});

const TITLED = [{ const: 'a', title: 'A' }];
it.each([
  ['bool', { type: 'boolean' }, false, 'False'],
  ['int', { type: 'integer' }, 3, '3'],
  ['Size', { type: 'string', enum: ['s', 'l'] }, 'l', "<Size.LARGE: 'l'>"],
  ['["a"]', { type: 'string', enum: ['a'] }, 'a', "'a'"],
  ['{"a": {"title": "A"}}', { type: 'string', oneOf: TITLED }, 'a', "'a'"],
  ['[["a", "b"]]', { type: 'array', items: { enum: ['a', 'b'] } }, ['b'], "['b']"],
  ['[{"a": {"title": "A"}}]', { type: 'array', items: { anyOf: TITLED } }, ['a'], "['a']"],
  ['list[Size]', { type: 'array', items: { enum: ['s', 'l'] } }, ['s'], "[<Size.SMALL: 's'>]"],
])('asks for %s', async (kind, field, value, data) => {
  const answer = jest.fn().mockImplementation(() => accept(value));
  expect(await (await answering(answer))('typed', { kind })).toBe(data);
  expect(answer.mock.calls[0]![0].requestedSchema).toMatchObject({
    properties: { value: field },
    required: ['value'],
  });
});

it('asks for a model as a flat form', async () => {
  const answer = jest.fn().mockImplementation(() => ({
    action: 'accept',
    content: { day: '2030-01-31', size: 's' },
  }));
  expect(await (await answering(answer))('typed', { kind: 'Order' })).toBe(
    "Order(day=datetime.date(2030, 1, 31), size=<Size.SMALL: 's'>, note=None)",
  );
  expect(answer.mock.calls[0]![0].requestedSchema).toEqual({
    type: 'object',
    properties: {
      day: { type: 'string', format: 'date', title: 'Day', description: 'When' },
      size: { type: 'string', enum: ['s', 'l'], title: 'Size' },
      note: { type: 'string', title: 'Note' },
    },
    required: ['day', 'size'],
  });
});

it.each([
  ['typed', { kind: 'Nested' }, "cannot ask for the field 'order'"],
  ['typed', { kind: 'list[str]' }, "cannot ask for the field 'value'"],
  ['typed', { kind: 'None' }, 'For a confirmation, use bool'],
  ['typed', { kind: '[]' }, 'one or more strings as options'],
  ['typed', { kind: 'int' }, 'answer.value: Input should be a valid integer'],
  ['forgets_await', {}, 'Put `await` before'],
])('says what is wrong with %s(%j)', async (name, args, problem) => {
  expect(await (await answering(echo))(name, args)).toContain(problem);
});

it('raises an error that says why a client cannot be asked', async () => {
  expect(await tools.text('make_do')).toContain('needs a client that supports elicitation');
  expect(textOf(await tools.box().must('POST', '/call/make_do', {}))).toContain('cannot be asked');
});

it.each(['awaited', 'plain'])('gives each of many %s calls its own answer', async (kind) => {
  const tags = ['a', 'b', 'c', 'd'];
  // Quick calls come to be sent in batches, where they must not wait behind a question.
  const quick = await answering(echo);
  for (let count = 0; count < 40; count++) await quick(kind);
  const call = await answering(together(tags.length), 'http-2026');
  const answers = await Promise.all(tags.map((tag) => call(kind, { tag })));
  expect(answers.map((answer) => answer.split(' ')[0])).toEqual(tags);
});

if (!VARIANT?.startsWith('e2b')) {
  it.each(['awaited', 'handed_off'])('keeps the worker when %s is cancelled', async (kind) => {
    const cancel = new AbortController();
    let withdrawn = false;
    const client = await tools.box().connect('http-session', { capabilities: { elicitation: {} } });
    client.setRequestHandler('elicitation/create', (_request, { mcpReq }) => {
      mcpReq.signal.addEventListener('abort', () => (withdrawn = true));
      cancel.abort();
      return new Promise(() => undefined);
    });
    // A new version has a new worker, whose first question this is.
    await tools.box().must('PUT', '/tools/asking', `${asking}# ${kind}`);
    const before = await tools.text('worker');
    await expect(client.callTool({ name: kind }, { signal: cancel.signal })).rejects.toThrow();
    await eventually(() => expect(withdrawn).toBe(true));
    expect(await tools.text('worker')).toBe(before);
  });
}

if (VARIANT === undefined) {
  it('asks under fresh isolation', async () => {
    await tools.box().setPolicy('asking', { isolation: 'fresh' });
    const call = await answering(echo);
    const answers = [];
    for (const kind of KINDS) answers.push(await call(kind));
    expect(answers).toEqual(KINDS.map(() => expect.stringMatching(/^Ada from \d+$/)));
    expect(new Set(answers).size).toBe(KINDS.length);
  });
}
