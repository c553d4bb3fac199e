import { TasksClientExtension } from '@modelcontextprotocol/client/ext/tasks';
import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { SSEClientTransport } from '@modelcontextprotocol/sdk/client/sse.js';
import { StdioClientTransport } from '@modelcontextprotocol/sdk/client/stdio.js';
import { StreamableHTTPClientTransport } from '@modelcontextprotocol/sdk/client/streamableHttp.js';
import {
  CallToolResultSchema,
  CreateTaskResultSchema,
  ElicitRequestSchema,
  type ElicitResult,
  RELATED_TASK_META_KEY,
} from '@modelcontextprotocol/sdk/types.js';
import { callIdIn, getCall, onlyPending } from '../support/approvals';
import { type Box, MAIN, startBox, textOf } from '../support/box';
import { fetchWithoutSession } from '../support/client';
import { eventually } from '../support/eventually';
import { python } from './tool-fixture';

const SLOW = python`
import asyncio, os
from pathlib import Path
from mcp import MCPError
from mcp.server.mcpserver import Context, MCPServer
from mcp.shared.exceptions import UrlElicitationRequiredError
from mcp.types import ElicitRequestURLParams

server = MCPServer("slow")
FORM = {"type": "object", "properties": {"name": {"type": "string"}}}

@server.tool()
async def work(ctx: Context, flag: str = "", then: str = "") -> str:
    while flag and not Path(flag).exists():
        await ctx.report_progress(1, 2, "halfway")
        await asyncio.sleep(0.05)
    if then == "break":
        raise MCPError(-32050, "Broke on " + os.environ["TOKEN"])
    if then == "sign in":
        link = ElicitRequestURLParams(message="Sign in", url="https://id.example/", elicitation_id="1")
        raise UrlElicitationRequiredError([link])
    names = []
    for _ in range(then.count("ask")):
        try:
            answer = await ctx.session.elicit_form("Who has " + os.environ["TOKEN"], FORM)
        except MCPError as error:
            return f"Not answered: {error}"
        names.append(answer.content["name"])
    return " ".join(["done", *names])

@server.tool()
def touch(flag: str) -> str:
    Path(flag).touch()
    return flag
`;
const DECLARING = python`
from mcp.server.mcpserver import MCPServer
from mcp.types import ToolExecution

class Declaring(MCPServer):
    async def list_tools(self):
        tools = await super().list_tools()
        tools[0].execution = ToolExecution(task_support="required")
        return tools

server = Declaring("declaring")

@server.tool()
def plain() -> str:
    return "plain"
`;
const PAY = python`
@mcp.tool
def pay(host: str = "") -> str:
    return "paid"
`;
const ELICITATION = { elicitation: { form: {} } };

let box: Box;
let declaring: { warnings: string[] };
let flags = 0;
const closers: (() => Promise<void>)[] = [];
const newFlag = () => `flag-${++flags}`;
const touch = (flag: string) => box.must('POST', '/call/touch', { flag });
const issue = async (name: string, rights: object = { tools: ['*'] }) =>
  (await box.must('POST', '/keys', { name, ...rights })).key as string;
let approver: string;
const decide = (id: string, verb: string, reason?: string) =>
  box.must('POST', `/approvals/${id}/${verb}`, { reason }, { key: approver });

beforeAll(async () => {
  box = await startBox({ env: { MCP_BOX_TOOLSETS: 'tools', MCP_BOX_SHUTDOWN_TIMEOUT: '0.2' } });
  await box.setSecret('TOKEN', 'tok-123456');
  [declaring] = await Promise.all([
    box.must('PUT', '/tools/declaring', DECLARING),
    box.mustAdd('slow', SLOW),
    box.mustAdd('pay', PAY),
  ]);
  await box.setPolicy('slow', { background: true, secrets: ['TOKEN'] });
  await box.must('PUT', '/approval-rules/payments', { tools: ['pay'] });
  approver = await issue('approver', { scopes: ['approve'] });
});
afterAll(async () => {
  await Promise.all(closers.map((close) => close()));
  await box.stop();
});

/** A client of SDK 1, which has the tasks of 2025-11-25. On stdio it talks to a second server on the same store. */
async function connect2025(transport: string, key = box.adminKey, query = '') {
  const asked: any[] = [];
  const user = { answer: (): ElicitResult => ({ action: 'accept', content: { name: 'Ada' } }) };
  const client = new Client({ name: 'test', version: '1' }, { capabilities: ELICITATION });
  client.setRequestHandler(ElicitRequestSchema, ({ params }) => {
    asked.push(params);
    return user.answer();
  });
  const url = (path: string) => new URL(path + query, `http://127.0.0.1:${box.mcpPort}`);
  const requestInit = { headers: { Authorization: `Bearer ${key}` } };
  const stdio = { command: process.execPath, args: [MAIN, 'stdio'], env: box.env };
  await client.connect(
    transport === 'stdio'
      ? new StdioClientTransport({ ...stdio, stderr: 'ignore' })
      : transport === 'sse'
        ? new SSEClientTransport(url('/sse'), { requestInit })
        : new StreamableHTTPClientTransport(url('/mcp'), {
            requestInit,
            fetch: transport === 'http-sessionless' ? fetchWithoutSession : undefined,
          }),
  );
  closers.push(() => client.close());
  const { tasks } = client.experimental;
  const start = async (name: string, args = {}, options = {}) => {
    const request = { method: 'tools/call', params: { name, arguments: args } };
    return (await client.request(request, CreateTaskResultSchema, { task: {}, ...options })).task;
  };
  const resultOf = (id: string) => tasks.getTaskResult(id, CallToolResultSchema);
  return { client, tasks, start, resultOf, asked, user };
}

async function connect2026(transport: 'http-2026' | 'stdio-2026', key = box.adminKey) {
  const tasks = new TasksClientExtension();
  await box.connect(transport, { key, capabilities: ELICITATION, extensions: [tasks] });
  const start = async (name: string, args = {}) => {
    const outcome = await tasks.callTool({ name, arguments: args });
    if (outcome.kind !== 'task') throw new Error(`No task: ${textOf(outcome.result)}`);
    return outcome.task.taskId;
  };
  const ended = (id: string): Promise<any> => tasks.waitFor(id, { pollIntervalMs: 50 });
  const questionOf = (id: string) =>
    eventually(async () => {
      const task: any = await tasks.get(id);
      expect(task.status).toBe('input_required');
      return Object.entries<any>(task.inputRequests)[0]!;
    });
  return { tasks, start, ended, questionOf };
}

describe('on 2025-11-25', () => {
  let http: Awaited<ReturnType<typeof connect2025>>, stdio: typeof http;
  beforeAll(async () => {
    [http, stdio] = await Promise.all([connect2025('http-session'), connect2025('stdio')]);
  });
  const clientOn = async (transport: string) =>
    transport === 'stdio' ? stdio : connect2025(transport);
  const supportIn = async ({ client }: typeof http) =>
    Object.fromEntries(
      (await client.listTools()).tools.map((tool) => [tool.name, tool.execution?.taskSupport]),
    );

  it('lists what the policies and the rules say about tasks, and not what a tool declares', async () => {
    expect(http.client.getServerCapabilities()?.tasks).toEqual({
      list: {},
      cancel: {},
      requests: { tools: { call: {} } },
    });
    expect(await supportIn(http)).toEqual({ work: 'optional', touch: 'optional', pay: 'optional' });
    expect(textOf(await http.client.callTool({ name: 'plain' }))).toBe('plain');
    await expect(http.start('plain')).rejects.toMatchObject({ code: -32601 });
    await expect(http.start('nothing')).rejects.toThrow('Unknown tool');
    expect(declaring.warnings).toEqual([expect.stringContaining('The Box calls it without one')]);
  });

  it.each(['http-session', 'http-sessionless', 'sse', 'stdio'])(
    'runs a call as a task on %s',
    async (transport) => {
      const { client, tasks } = await clientOn(transport);
      await client.listTools();
      const messages: any[] = [];
      for await (const message of tasks.callToolStream({ name: 'work' })) messages.push(message);
      const { taskId } = messages[0].task;
      expect(messages[0]).toMatchObject({ type: 'taskCreated', task: { status: 'working' } });
      expect(messages.at(-1).result).toMatchObject({
        structuredContent: { result: 'done' },
        _meta: { [RELATED_TASK_META_KEY]: { taskId } },
      });
      expect((await tasks.listTasks()).tasks[0]).toMatchObject({ taskId, status: 'completed' });
      await expect(tasks.cancelTask(taskId)).rejects.toMatchObject({ code: -32602 });
    },
  );

  it.each(['http-session', 'sse', 'stdio'])(
    'reports progress, and asks its questions, on %s',
    async (transport) => {
      const { start, resultOf, asked } = await clientOn(transport);
      const [flag, onprogress] = [newFlag(), jest.fn()];
      const { taskId } = await start('work', { flag, then: 'ask ask' }, { onprogress });
      await eventually(() => expect(onprogress).toHaveBeenCalled());
      await touch(flag);
      expect(textOf(await resultOf(taskId))).toBe('done Ada Ada');
      expect(asked.at(-1)._meta).toEqual({ [RELATED_TASK_META_KEY]: { taskId } });
      expect(asked.at(-1).message).toMatch(/^Who has (?!tok-)/);
    },
  );

  it("relays a question, and the client's refusal, through another server", async () => {
    const { taskId } = await http.start('work', { then: 'ask' });
    await eventually(async () =>
      expect((await stdio.tasks.getTask(taskId)).status).toBe('input_required'),
    );
    expect(textOf(await stdio.resultOf(taskId))).toBe('done Ada');

    stdio.user.answer = () => {
      throw new Error('No user is here');
    };
    const refused = await http.start('work', { then: 'ask' });
    expect(textOf(await stdio.resultOf(refused.taskId))).toMatch(/^Not answered: .*No user is/);
  });

  it('cancels a task from another server, and shows it to its own caller alone', async () => {
    const { taskId } = await http.start('work', { flag: 'never' });
    const { tasks, resultOf } = await connect2025('http-session', await issue('other'));
    for (const attempt of [
      () => tasks.getTask(taskId),
      () => tasks.cancelTask(taskId),
      () => resultOf(taskId),
    ])
      await expect(attempt()).rejects.toMatchObject({ code: -32602 });
    expect((await tasks.listTasks()).tasks).toEqual([]);
    await expect(tasks.listTasks('nonsense')).rejects.toMatchObject({ code: -32602 });

    expect((await stdio.tasks.cancelTask(taskId)).status).toBe('cancelled');
    expect(await http.resultOf(taskId)).toMatchObject({ isError: true });
    const older = await http.tasks.listTasks(taskId);
    expect(older.tasks.length).toBe((await http.tasks.listTasks()).tasks.length - 1);
  });

  it("fails a task with its tool's JSON-RPC error, masked", async () => {
    const { taskId } = await http.start('work', { then: 'break' });
    await expect(http.resultOf(taskId)).rejects.toMatchObject({ code: -32050 });
    const { status, statusMessage } = await http.tasks.getTask(taskId);
    expect([status, statusMessage]).toEqual(['failed', expect.stringMatching(/Broke on (?!tok-)/)]);
    const plain = await http.client.callTool({ name: 'work', arguments: { then: 'break' } });
    expect(plain.isError).toBe(true);
  });

  it('holds a task for approval, through call_tool too', async () => {
    const denied = await http.start('pay');
    expect(denied.statusMessage).toContain("needs a person's approval");
    await decide(denied.taskId, 'deny', 'Not today');
    expect(textOf(await http.resultOf(denied.taskId))).toContain('Not today');
    expect((await http.tasks.getTask(denied.taskId)).status).toBe('failed');

    const compact = await connect2025('http-session', box.adminKey, '?compact=true');
    expect(await supportIn(compact)).toEqual({ call_tool: 'optional' });
    const { taskId } = await compact.start('call_tool', { name: 'pay' });
    expect((await onlyPending(box)).id).toBe(taskId);
    await decide(taskId, 'approve');
    expect(textOf(await compact.resultOf(taskId))).toBe('paid');
  });

  it('makes no task of a call that is refused', async () => {
    const key = await issue('limited', { tools: ['*'], rate_limit: 1 });
    const { start, tasks } = await connect2025('http-session', key);
    await start('work');
    await expect(start('work')).rejects.toThrow('Nothing was run');
    expect((await tasks.listTasks()).tasks).toHaveLength(1);
  });

  it('refuses a call without a task where the policy requires one', async () => {
    await box.setPolicy('declaring', { background: 'task' });
    await expect(http.client.callTool({ name: 'plain' })).rejects.toMatchObject({ code: -32601 });
    expect((await supportIn(http)).plain).toBe('required');
    expect(textOf(await http.resultOf((await http.start('plain')).taskId))).toBe('plain');
    expect(textOf(await box.must('POST', '/call/plain', {}))).toBe('plain');
  });
});

describe('on 2026-07-28', () => {
  let http: Awaited<ReturnType<typeof connect2026>>, stdio: typeof http;
  beforeAll(async () => {
    [http, stdio] = await Promise.all([connect2026('http-2026'), connect2026('stdio-2026')]);
  });
  const named = (name: string) => ({ action: 'accept' as const, content: { name } });

  it('takes the answers to a task on either server, each under a key of its own', async () => {
    const flag = newFlag();
    const id = await stdio.start('work', { flag, then: 'ask ask' });
    await touch(flag);
    const [first, { params }] = await http.questionOf(id);
    expect(params.message).toMatch(/^Who has (?!tok-)/);
    const malformed = http.tasks.update(id, { [first]: { action: 'maybe' } as any });
    await expect(malformed).rejects.toMatchObject({ code: -32602 });
    const other = await connect2026('http-2026', await issue('another'));
    await expect(other.tasks.update(id, { [first]: named('Eve') })).rejects.toThrow('no call');

    await http.tasks.update(id, { [first]: named('Ada') });
    const [second] = await stdio.questionOf(id);
    await stdio.tasks.update(id, { [first]: named('Eve'), [second]: named('Bob') });
    expect(textOf((await http.ended(id)).result)).toBe('done Ada Bob');
  });

  it('gives a denial and a URL to open as results', async () => {
    const flag = newFlag();
    const [denied, signIn] = await Promise.all([
      http.start('pay'),
      http.start('work', { flag, then: 'sign in' }),
    ]);
    await Promise.all([decide(denied, 'deny', 'Not today'), touch(flag)]);
    for (const [id, words] of [
      [denied, 'Not today'],
      [signIn, 'https://id.example/'],
    ] as const) {
      const { status, result } = await http.ended(id);
      expect([status, result.isError]).toEqual(['completed', true]);
      expect(textOf(result)).toContain(words);
    }
  });

  it('keeps a pending task and its questions over a restart, and fails one that ran', async () => {
    const running = await http.start('work', { flag: 'never' });
    await box.must('PUT', '/approval-rules/work', { tools: ['work'] });
    const pending = await http.start('work', { then: 'ask' });
    await box.restart();
    expect(await http.ended(running)).toMatchObject({ status: 'failed', error: { code: -32603 } });
    await decide(pending, 'approve');
    const [key] = await http.questionOf(pending);
    await http.tasks.update(pending, { [key]: named('Ada') });
    expect(textOf((await http.ended(pending)).result)).toBe('done Ada');
  });
});

it('holds a background call for approval, however soon it answers with its id', async () => {
  await box.must('PUT', '/approval-rules/work', { tools: ['work'] });
  const answer = await box.must('POST', '/call/work', {}, { headers: { Prefer: 'wait=0' } });
  expect(answer.status).toBe('pending');
  await decide(callIdIn(answer), 'approve');
  const client = await box.connect('http-2026', { key: box.adminKey });
  expect(textOf(await getCall(client, answer.call_id))).toBe('done');
});
