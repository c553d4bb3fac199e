import { existsSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import type { Client } from '@modelcontextprotocol/client';
import { type Box, startBox, tempDirectory, textOf } from '../support/box';
import { type E2bStandIn, startE2b } from '../support/e2b';
import { eventually } from '../support/eventually';
import { freePortPair } from '../support/ports';
import { python } from './tool-fixture';

const TOOLS = python`
import os, signal, subprocess, sys, time

@mcp.tool()
def echo(text: str) -> str:
    print("echoing")
    return text

@mcp.tool()
def pid() -> int:
    return os.getpid()

@mcp.tool()
def crash() -> None:
    print("last words", file=sys.stderr)
    os.kill(os.getpid(), signal.SIGKILL)

@mcp.tool()
def hang(file: str) -> None:
    child = subprocess.Popen(["sleep", "600"], start_new_session=True)
    with open(file, "a") as starts:
        starts.write(f"{child.pid}\n")
    time.sleep(600)
`;

const RUNBOOK = python`
import asyncio
from mcp_box import box

@mcp.tool()
async def echoes() -> list[str]:
    first = box.call("echo", text="a")
    return [first, *await asyncio.gather(*(box.acall("echo", text=text) for text in "bcd"))]
`;

const scratch = tempDirectory();
let e2b: E2bStandIn;
let files = 0;

beforeAll(async () => {
  e2b = await startE2b();
});
afterAll(async () => {
  await e2b.stop();
  rmSync(scratch, { recursive: true });
});

const isGone = (pid: number | string) =>
  eventually(() => expect(existsSync(`/proc/${pid}/cwd`)).toBe(false));

describe.each(['cloud', 'self-hosted'] as const)('E2B, %s', (form) => {
  let box: Box;
  let client: Client;
  const call = (name: string, args = {}) => client.callTool({ name, arguments: args });
  const pid = async () => Number(textOf(await call('pid')));

  async function hang(signal?: AbortSignal) {
    const file = join(scratch, String(files++));
    const starts = () => readFileSync(file, 'utf8').split('\n').slice(0, -1);
    const result = client.callTool({ name: 'hang', arguments: { file } }, { signal });
    result.catch(() => undefined);
    await eventually(() => expect(starts()).toHaveLength(1));
    return { result, starts, child: starts()[0]! };
  }

  beforeAll(async () => {
    const own = { SANDBOX_MODE: 'auto', MCP_BOX_PYTHON: '/no/python', MCP_BOX_E2B_LIFETIME: '4' };
    box = await startBox({ env: { ...e2b.env(form), ...own } });
    await box.mustAdd('tools', TOOLS);
    client = await box.connect();
  });
  afterAll(() => box.stop());

  it('keeps no kernel after an upload, and warns only of a self-hosted server', () => {
    expect(e2b.kernels).toBe(0);
    expect(box.output()).toContain(`e2b-${form}`);
    expect(box.output().includes('has no authentication')).toBe(form === 'self-hosted');
  });

  it('carries any text, larger than one cell may print, and logs what was printed', async () => {
    const text = `'"\\\n%time !ls é😀 `.repeat(60_000);
    expect(textOf(await call('echo', { text })) === text).toBe(true);
    await eventually(() => expect(box.output()).toContain('tools/echo stdout: echoing'));
  });

  it('refuses a published server, with the reason', async () => {
    const { body } = await box.putSource('time', { source: 'pypi:mcp-server-time' });
    expect(body.error).toContain(`The e2b-${form} sandbox cannot run a stdio server`);
  });

  it('keeps its worker through a 429', async () => {
    const before = await pid();
    e2b.refusals['/execute'] = [429];
    expect(await pid()).toBe(before);
    expect(e2b.refusals['/execute']).toEqual([]);
  });

  if (form === 'cloud') {
    it('renews a sandbox, which is closed to the public', async () => {
      const before = e2b.renewals;
      await eventually(() => expect(e2b.renewals).toBeGreaterThan(before));
      expect(e2b.created.at(-1)).toMatchObject({
        templateID: 'code-interpreter-v1',
        timeout: 4,
        network: { allowPublicTraffic: false },
      });
    });
  }

  it.each([
    ['kernel expired', () => e2b.expireAll()],
    ['process died', async (worker: number) => process.kill(worker) && isGone(worker)],
  ])("serves the next call after an idle worker's %s", async (_, end) => {
    const before = await pid();
    await end(before);
    e2b.refusals[form === 'cloud' ? '/v2/sandboxes' : '/contexts'] = [429];
    expect(textOf(await call('echo', { text: 'still here' }))).toBe('still here');
    expect(e2b.kernels).toBe(1);
  });

  it('does not retry after a 502 that leaves open whether the call began', async () => {
    e2b.refusals['/execute'] = [502];
    expect(textOf(await call('pid'))).toContain('was lost with its E2B sandbox');
    expect(e2b.kernels).toBe(0);
  });

  it('never repeats a call whose kernel was lost', async () => {
    const { result, starts } = await hang();
    await e2b.expireAll();
    expect(textOf(await result)).toContain('was lost with its E2B sandbox');
    expect(starts()).toHaveLength(1);
  });

  it('reports a crash, and ends the kernel', async () => {
    expect(textOf(await call('crash'))).toBe(
      "The tool's process was ended by SIGKILL. Its last output on stderr:\nlast words",
    );
    expect(e2b.kernels).toBe(0);
  });

  it('gives each upload its own kernel, and ends that of a cancelled call', async () => {
    await box.mustAdd('other', '@mcp.tool()\ndef other() -> int:\n    return 1\n');
    await call('other');
    const cancel = new AbortController();
    const { child } = await hang(cancel.signal);
    expect(e2b.kernels).toBe(2);
    cancel.abort();
    await isGone(child);
    expect(e2b.kernels).toBe(1);
  });

  if (form === 'cloud') {
    it('carries the calls of a runbook, several at once', async () => {
      await box.mustAdd('runbook', RUNBOOK);
      await box.setPolicy('runbook', { grants: [{ tools: ['echo'] }] });
      const admin = await box.connect('http-session', { key: box.adminKey });
      const { structuredContent } = await admin.callTool({ name: 'echoes' });
      expect(structuredContent).toEqual({ result: ['a', 'b', 'c', 'd'] });
    });
  }

  it('refuses a network list that it cannot honour, and keeps the policy', async () => {
    const network = ['api.example.com', 'db.example.com:5432'];
    const { status, body } = await box.api('PUT', '/tools/other/policy', { network });
    expect([status, body.error]).toEqual([
      422,
      expect.stringContaining(form === 'cloud' ? '"db.example.com:5432"' : 'a "network" list'),
    ]);
    expect((await box.must('GET', '/tools/other/policy')).network).toBe('public');
  });

  it('ends every kernel when the server stops', async () => {
    const worker = await pid();
    expect(await box.kill('SIGTERM')).toBe(0);
    expect(e2b.kernels).toBe(0);
    await isGone(worker);
  });
});

describe('an upload that E2B cannot take', () => {
  async function refusal(env: Record<string, string | undefined>, code = TOOLS) {
    const box = await startBox({ env });
    try {
      const { error } = await box.add('tools', code);
      expect(e2b.kernels).toBe(0);
      return { error, output: box.output() };
    } finally {
      await box.stop();
    }
  }

  it('names a wrong key, but does not show it', async () => {
    const key = `e2b_${'f'.repeat(40)}`;
    const { error, output } = await refusal({ ...e2b.env('cloud'), E2B_API_KEY: key });
    expect(error).toContain('E2B refused the key. Check E2B_API_KEY');
    expect(error + output).not.toContain(key);
  });

  it('names the address of a server that is down', async () => {
    const port = String(await freePortPair());
    const { error } = await refusal({ ...e2b.env('self-hosted'), E2B_JUPYTER_PORT: port });
    expect(error).toMatch(new RegExp(`127.0.0.1:${port}.*ECONNREFUSED.*E2B_JUPYTER_HOST`));
  });
});
