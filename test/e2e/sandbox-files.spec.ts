import { once } from 'node:events';
import { readFileSync, statSync, truncateSync } from 'node:fs';
import { request } from 'node:http';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { refusal, useCommands } from '../cli/run';
import { textOf } from '../support/box';
import { eventually } from '../support/eventually';
import { callWithForm, FILE_TOOLS, noLongerStored, storedFiles } from './files-fixture';
import { python, useTools } from './tool-fixture';

const MIB = 1024 * 1024;

const RUNBOOK = python`
import glob, os
from mcp_box import File, box, mcp


@mcp.tool
def run_code(code: str, data: File | None = None):
    return eval(code)
`;

const SENDER = python`
from mcp_box import File, mcp


@mcp.tool
async def send_large(size: int):
    with open("unsent", "wb") as file:
        file.truncate(size)
    return File("unsent")
`;

const form = (name: string, content: string | Buffer = 'abc'): [string, File] => [
  'data',
  new File([content], name),
];

describe('with the default limits', () => {
  const tools = useTools({ files: FILE_TOOLS, runbook: RUNBOOK, sender: SENDER });
  const { box } = tools;
  const { cwd, ok, write } = useCommands(box);
  const evaluate = async (expression: string, key?: string, name = 'in.txt') =>
    textOf(
      (await callWithForm(box(), 'evaluate', [['expression', expression], form(name)], key)).body,
    );
  const runCode = async (code: string) =>
    (await callWithForm(box(), 'run_code', [['code', code], form('in.txt')], box().adminKey)).body;

  it('holds 200 MB in the memory of neither the server nor the worker', async () => {
    const peakOf = (status: string) => Number(/VmHWM:\s*(\d+)/.exec(status)![1]) * 1024;
    const serverPeak = () => peakOf(readFileSync(`/proc/${box().pid}/status`, 'utf8'));
    write('large.bin', '');
    truncateSync(join(cwd, 'large.bin'), 200 * MIB);
    const before = serverPeak();
    await ok(['call', 'echo', 'data=@large.bin']);
    expect(statSync(join(cwd, 'large-2.bin')).size).toBe(200 * MIB);
    expect(serverPeak() - before).toBeLessThan(100 * MIB);
    const status = await evaluate('open("/proc/self/status").read()', box().adminKey);
    expect(peakOf(status)).toBeLessThan(100 * MIB);
  });

  it('shows a file read-only, to its own caller, and only during the call', async () => {
    expect(await evaluate('open(data, "w")')).toMatch(/Read-only file system|Permission denied/);
    expect(await evaluate('os.symlink("/", "/box/files/x")')).toContain('Read-only file system');
    const listing = '[name for _, _, names in os.walk("/box/files") for name in names]';
    const waits =
      'next(1 for _ in iter(int, 1) if os.path.exists("go") or __import__("time").sleep(.01))';
    const slow = evaluate(waits, undefined, 'slow.txt');
    await eventually(() =>
      expect(storedFiles(box()).filter((name) => name === 'slow.txt')).toHaveLength(2),
    );
    expect(await evaluate(listing, box().adminKey, 'mine.txt')).toBe('["mine.txt"]');
    // The caller's first worker is busy, so this one is a fork.
    const forked = await evaluate('[data.read_text(), open("go", "w").close()]');
    expect([forked, await slow]).toEqual(['["abc",null]', '1']);
    expect(await evaluate(listing)).toBe('["in.txt"]');
  });

  it('reads a link that a tool returns inside the sandbox, and not on the server', async () => {
    const key = join(box().home, 'config', 'admin.key');
    const returned = await evaluate(
      `os.symlink(${JSON.stringify(key)}, "/tmp/k") or File("/tmp/k")`,
    );
    expect(returned).toContain('FileNotFoundError');
  });

  it('deletes the files of a call that crashes, or whose client leaves', async () => {
    expect(await evaluate('os._exit(1)', undefined, 'crash.txt')).toContain('exited with status 1');
    await noLongerStored(box(), 'crash.txt');

    const headers = { 'Content-Type': 'multipart/form-data; boundary=b' };
    const path = '/api/v1/call/inspect';
    const upload = request({
      host: '127.0.0.1',
      port: box().adminPort,
      path,
      method: 'POST',
      headers,
    });
    upload.on('error', () => undefined);
    upload.write(
      `--b\r\nContent-Disposition: form-data; name="data"; filename="left"\r\n\r\n${'x'.repeat(MIB)}`,
    );
    await eventually(() => expect(storedFiles(box())).toContain('left'));
    upload.destroy();
    await noLongerStored(box(), 'left');
  });

  it('deletes a file whose call is cancelled while it is sent', async () => {
    const stop = new AbortController();
    const params = { name: 'send_large', arguments: { size: 512 * MIB } };
    const call = tools.client().callTool(params, { signal: stop.signal });
    await eventually(() => expect(storedFiles(box())).toContain('unsent'));
    stop.abort();
    await expect(call).rejects.toThrow();
    await noLongerStored(box(), 'unsent');
  });

  describe('in a fresh runbook with a secret', () => {
    beforeAll(async () => {
      await box().setSecret('TOKEN', 'hunter2-sécret');
      const policy = { grants: [{ tools: ['*'] }], secrets: ['TOKEN'], isolation: 'fresh' };
      await box().setPolicy('runbook', policy);
    });

    it.each([
      ['box.call("inspect", data=data)[:8]', '["in.txt'],
      ['box.call("echo", data=File(data="é", name="a")).read_text()', 'é'],
      ['str(box.call("make", size=20_000_000).size)', '20000000'],
      ['repr(box.call("evaluate", expression="[File(data=\'\')]"))', "[File(name='file')]"],
      [
        'box.call("forward", mail={"subject": "", "attachment": data})["attachment"].read_text()',
        'abc',
      ],
      ['str(len(glob.glob("/box/files/*/*")))', '1'],
    ])('%s is %s', async (code, expected) => {
      expect(textOf(await runCode(code))).toBe(expected);
    });

    it('masks the secret in a text file and its name, also between two pieces', async () => {
      const code = `File(data=os.environ["TOKEN"] * 30000, name=os.environ["TOKEN"])`;
      const [{ uri, name, size }] = (await runCode(code)).content;
      const response = await fetch(uri, { headers: { Authorization: `Bearer ${box().adminKey}` } });
      expect([name, size, await response.text()]).toEqual(['***', 90_000, '***'.repeat(30_000)]);
    });
  });
});

describe('with small limits', () => {
  const tools = useTools({ files: FILE_TOOLS }, () => ({
    MCP_BOX_MAX_FILE: '1MiB',
    MCP_BOX_MAX_FILE_STORAGE: '4MiB',
  }));
  const { box } = tools;
  const { cwd, run, write } = useCommands(box);

  it('takes and returns a file of the limit, and none larger', async () => {
    const send = (size: number) => callWithForm(box(), 'inspect', [form('a', Buffer.alloc(size))]);
    expect(textOf((await send(MIB)).body)).toContain(`,${MIB},`);
    expect(await send(MIB + 1)).toMatchObject({ status: 413 });
    expect(await tools.failure('make', { size: 1024 ** 4 })).toBe(
      'The file "made.bin" is larger than MCP_BOX_MAX_FILE=1 MiB.',
    );
  });

  it('refuses a request by its length, before the file is sent', async () => {
    const headers = { 'Content-Type': 'multipart/form-data; boundary=b', 'Content-Length': 1e9 };
    const path = '/api/v1/call/inspect';
    const upload = request({
      host: '127.0.0.1',
      port: box().adminPort,
      path,
      method: 'POST',
      headers,
    });
    upload.write('--b');
    const [response] = await once(upload, 'response');
    expect([response.statusCode, await text(response)]).toEqual([
      413,
      expect.stringContaining('MCP_BOX_MAX_FILE='),
    ]);
    upload.destroy();

    write('huge', '');
    truncateSync(join(cwd, 'huge'), 1024 ** 4);
    expect(await run(['call', 'inspect', 'data=@huge'])).toMatchObject(
      refusal(1, 'MCP_BOX_MAX_FILE='),
    );
  });

  it('refuses only the caller whose share is full, until it deletes a file', async () => {
    const make = async () => (await tools.call('make', { size: MIB })).content[0] as any;
    const [first] = [await make(), await make()];
    expect((await make()).text).toContain('Your files fill your share');
    expect(await callWithForm(box(), 'inspect', [form('a')])).toMatchObject({ status: 429 });
    expect(await box().must('POST', '/call/make', { size: MIB })).toMatchObject({ isError: false });
    expect((await fetch(first.uri, { method: 'DELETE' })).status).toBe(204);
    expect(await callWithForm(box(), 'inspect', [form('a')])).toMatchObject({ status: 200 });
  });

  it('deletes what a killed server left, and a file whose link has expired', async () => {
    await box().must('POST', '/call/make', { size: 70_000, name: 'left' });
    await box().kill();
    expect(storedFiles(box())).toContain('left');
    box().env.MCP_BOX_FILE_EXPIRY = '0.2';
    await box().start();
    await noLongerStored(box(), 'left');

    const args = { size: 70_000, name: 'brief' };
    const [{ uri }] = (await box().must('POST', '/call/make', args, { key: null })).content;
    await noLongerStored(box(), 'brief');
    expect(await (await fetch(uri)).text()).toContain('MCP_BOX_FILE_EXPIRY=0.2');
  });
});
