import { mkdirSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { type Box, startBox } from '../support/box';
import { eventually } from '../support/eventually';
import { refusal, useCommands } from './run';

const KIT = `
import os
from mcp_box import Image

@mcp.tool()
def echo(n: int, text: str = "", tags: list[int] = []) -> str:
    """Echoes \\x1b]0;title\\x07\\x1b[31mits\\x1b[0m arguments."""
    return repr((n + 1, text, tags))

@mcp.tool()
def noisy(times: int = 1) -> str:
    print("printed\\x1b[2J")
    return "a\\x1b[2Jb\\x9b31m\\rc\\n" * times

@mcp.tool()
def picture() -> Image:
    return Image(data=b"\\x89PNG\\x00\\xff", format="png")

@mcp.tool()
def fail() -> str:
    raise ValueError("no luck")

@mcp.tool()
def token() -> str:
    return os.environ["TOKEN"][::-1]
`;
const answering = (name, answer) => `@mcp.tool()\ndef ${name}() -> int:\n    return ${answer}\n`;

let box: Box;
const { cwd, start, run, ok, json, write } = useCommands(() => box);

const answerOf = async (tool: string) =>
  (await box.must('POST', `/call/${tool}`, {})).content[0].text;

beforeAll(async () => {
  box = await startBox({ env: { MCP_BOX_AUTH: 'required' } });
  await box.mustAdd('kit', KIT);
});
afterAll(() => box.stop());

describe('uploads', () => {
  test('are added, replaced, rolled back, disabled and removed', async () => {
    const name = 'a/b ?ü';
    const first = `\uFEFF${answering('life', 1).replaceAll('\n', '\r\n')}`;
    write('life.py', first);
    const add = ['add', 'life.py', '--name', name];
    expect(await ok([...add, '--dry-run'])).toContain('nothing was changed');
    expect(await run(add)).toMatchObject({
      status: 0,
      stdout: `Saved ${name}, version 1. Tools: life\n`,
      stderr: expect.stringContaining('mcp-box call life'),
    });
    expect(await run(add)).toMatchObject(refusal(1, '--replace'));
    await ok(['add', '-', '--name', name, '--replace', '--policy', 'timeout=7'], {
      input: answering('life', 2),
    });
    expect(await json(['policy', name])).toMatchObject({ timeout: 7 });
    expect(await ok(['history', name])).toMatch(/^VERSION .*\n2 \(current\) .*life\n1 /);
    expect(await ok(['history', name, '2'])).toBe(answering('life', 2));
    await ok(['rollback', name]);
    expect(await answerOf('life')).toBe('1');
    await ok(['disable', name]);
    expect(await ok(['ls', 'life'])).toMatch(/^NAME .*\na\/b \?ü +3 +disabled .* life\n$/);
    expect(await json(['enable', name])).toMatchObject({ status: 'served' });
    await ok(['rm', name]);
    expect(await run(['rm', name])).toMatchObject(refusal(1, name));
  });

  test('name the file and the line of an error', async () => {
    write('broken.py', 'x = 1\ndef (:\n');
    expect(await run(['add', 'broken.py'])).toMatchObject(refusal(1, 'broken.py:2: '));
    expect(await run(['add', 'absent.py'])).toMatchObject(refusal(1, 'no such file'));
  });

  test('are watched through a save that does not load, and saves by rename', async () => {
    const save = (text) => {
      write('draft', text);
      renameSync(join(cwd, 'draft'), join(cwd, 'watched.py'));
    };
    save(answering('watched', 1));
    const { seen } = start(['add', 'watched.py', '--watch']);
    await eventually(() => expect(seen.stdout).toContain('version 1'));
    save('def (:\n');
    await eventually(() => expect(seen.stderr).toContain('watched.py:1: '));
    expect(await answerOf('watched')).toBe('1');
    save(answering('watched', 2));
    await eventually(() => expect(seen.stdout).toContain('version 2'));
    expect(await answerOf('watched')).toBe('2');
  });
});

describe('call', () => {
  test('types arguments by the schema, and keeps every digit', async () => {
    const words = ['n=9007199254740993', 'text=007', 'tags=1', 'tags=2'];
    expect(await ok(['call', 'echo', ...words])).toBe("(9007199254740994, '007', [1, 2])\n");
    const input = '\uFEFF{"n": 18446744073709551617, "text": "a"}\r\n';
    expect(await ok(['call', 'echo', 'text=b', '--input', '-'], { input })).toBe(
      "(18446744073709551618, 'b', [])\n",
    );
    expect(await run(['call', 'echo', 'n=many'])).toMatchObject(
      refusal(2, 'n must be of type integer'),
    );
  });

  test('fails when the tool does', async () => {
    expect(await run(['call', 'fail'])).toMatchObject(refusal(1, 'no luck'));
    expect(await run(['call', 'absent'])).toMatchObject(refusal(1, 'no tool named "absent"'));
  });

  test('saves an image where the user stands, also under npm', async () => {
    await ok(['call', 'picture', '--save', 'p.png'], {
      cwd: box.home,
      env: { MCP_BOX_STARTED_IN: cwd },
    });
    expect(readFileSync(join(cwd, 'p.png')).toString('latin1')).toBe('\x89PNG\x00\xff');
  });
});

describe('output', () => {
  test('holds no escapes, though JSON loses nothing', async () => {
    expect(await ok(['call', 'noisy'])).toBe('abc\n');
    expect(await ok(['show', 'kit'])).toMatch(/Echoes its arguments\.\n +n +integer +required/);
    const printed = await ok(['call', 'noisy', '--json']);
    expect(printed).toMatch(/^[ -~\n]+$/);
    expect(JSON.parse(printed).content[0].text).toBe('a\x1b[2Jb\x9b31m\rc\n');
    expect(await ok(['logs', '-v', '--tool', 'noisy'])).toMatch(/^[ -~\n]+printed[ -~\n]+$/);
  });

  test('is coloured on a terminal, unless NO_COLOR is set', async () => {
    expect(await ok(['ls'], { terminal: true })).toContain('\x1b[32mserved');
    expect(await ok(['ls'], { terminal: true, env: { NO_COLOR: '1' } })).toMatch(
      /^[ -~\r\n]+served[ -~\r\n]+$/,
    );
  });

  test('may be cut short by its reader', async () => {
    const { child, ended } = start(['call', 'noisy', 'times=50000']);
    child.stdout.destroy();
    expect(await ended).toMatchObject({ status: 0, stderr: expect.not.stringContaining('EPIPE') });
  });
});

test('logs are followed with a filter, and the audit trail is read', async () => {
  await box.must('POST', '/call/echo', { n: 41 });
  const { seen } = start(['logs', '-f', '-n', '1', '--tool', 'echo', '--json']);
  const followed = () =>
    seen.stdout
      .trim()
      .split('\n')
      .map((line) => JSON.parse(line).arguments);
  await eventually(() => expect(followed()).toEqual([{ n: 41 }]));
  await box.must('POST', '/call/fail', {});
  await box.must('POST', '/call/echo', { n: 42 });
  await eventually(() => expect(followed()).toEqual([{ n: 41 }, { n: 42 }]));
  expect(await ok(['logs', '--tool', 'fail'])).toMatch(/by admin {2}ValueError: no luck\n$/);
  expect(await ok(['logs', '--audit', '--target', 'kit', '--since', '1h'])).toContain(
    'upload.add  kit',
  );
});

test('a secret comes from a pipe or a silent prompt, and reaches a tool by its policy', async () => {
  await ok(['secrets', 'set', 'TOKEN'], { input: 'piped-value\r\n' });
  await ok(['policy', 'kit', 'timeout=30']);
  expect(await json(['policy', 'kit', 'secrets=TOKEN'])).toMatchObject({
    timeout: 30,
    secrets: ['TOKEN'],
  });
  expect(await answerOf('token')).toBe('eulav-depip');

  const { child, seen, ended } = start(['secrets', 'set', 'TOKEN'], { terminal: true });
  await eventually(() => expect(seen.stdout).toContain('not shown'));
  child.stdin.write('typed-value\r');
  expect(await ended).toMatchObject({ status: 0, stdout: expect.not.stringContaining('typed') });
  expect(await answerOf('token')).toBe('eulav-depyt');

  expect(await run(['secrets', 'set', 'TOKEN', 'value'])).toMatchObject(refusal(2, 'history'));
  expect(await ok(['secrets'])).toMatch(/TOKEN .* kit/);
  await ok(['policy', 'kit', '--reset']);
  await ok(['secrets', 'rm', 'TOKEN']);
  expect((await box.must('GET', '/secrets')).items).toEqual([]);
});

test('a key works from elsewhere until it is revoked', async () => {
  const key = (await ok(['keys', 'create', 'agent', '--tools', 'echo', '--expires', '1d'])).trim();
  const url = ['--url', `localhost:${box.adminPort}`];
  const elsewhere = { env: { MCP_BOX_HOME: cwd, MCP_BOX_KEY: key } };
  expect(await json(['ls', '--tools', ...url], elsewhere)).toMatchObject([{ name: 'echo' }]);
  const { servers } = await json(['connect', 'vscode', '--only', 'http', ...url], elsewhere);
  expect(servers['mcp-box']).toEqual({
    type: 'http',
    url: `http://localhost:${box.mcpPort}/mcp`,
    headers: { Authorization: `Bearer ${key}` },
  });
  expect(await ok(['keys', 'ls'])).toMatch(/agent +call +\d{4}-.* echo/);
  await ok(['keys', 'revoke', 'agent']);
  expect(await run(['ls', '--tools', ...url], elsewhere)).toMatchObject(refusal(1, 'key'));
  expect(await run(['ls', ...url], { env: { MCP_BOX_HOME: cwd } })).toMatchObject(
    refusal(1, 'MCP_BOX_KEY'),
  );
});

test('a new key is announced only where the person sees it', async () => {
  const create = ['keys', 'create', 'laptop', '--tools', '*'];
  expect(await ok(create, { terminal: true })).toMatch(/shown this once:\s+box_/);
  expect((await run(create)).stderr).toMatch(/^Created laptop \(key_\w+\)\.\n$/);
});

test('connect prints both transports, and never the admin key', async () => {
  const printed = await ok(['connect', 'claude']);
  expect(printed).toContain('Bearer <your key>');
  expect(printed).toContain(`"MCP_BOX_HOME": "${box.home}"`);
  expect(printed).not.toContain(box.adminKey);
});

describe('doctor', () => {
  const statuses = (stdout) =>
    Object.fromEntries(JSON.parse(stdout).checks.map(({ name, status }) => [name, status]));

  test("passes beside the home's running server", async () => {
    const printed = await ok(['doctor', '--port', String(box.mcpPort), '--json']);
    expect(statuses(printed)).toEqual({
      settings: 'ok',
      python: 'ok',
      uv: 'ok',
      npm: 'ok',
      sandbox: 'ok',
      ssh: 'ok',
      store: 'ok',
      ports: 'ok',
    });
  });

  test('gives the remedy for each failure', async () => {
    const home = join(cwd, 'damaged');
    mkdirSync(join(home, 'config'), { recursive: true });
    writeFileSync(join(home, 'config', 'mcp-tool.json'), '[{');
    const { status, stdout } = await run(['doctor', '--port', String(box.mcpPort)], {
      env: { MCP_BOX_HOME: home, PATH: cwd },
    });
    expect(status).toBe(1);
    expect(stdout).toMatch(
      /install python3.*install bubblewrap.*openssh-client.*mcp-tool\.json.*--port/s,
    );
    expect(stdout).toContain('Failed: python, sandbox, ssh, store, ports.');
  });

  test('tries a running server, and leaves nothing on it', async () => {
    const printed = await ok(['doctor', '--url', `http://127.0.0.1:${box.adminPort}/`, '--json']);
    expect(statuses(printed)).toEqual({
      server: 'ok',
      sandbox: 'ok',
      add: 'ok',
      call: 'ok',
      remove: 'ok',
    });
    expect((await box.must('GET', '/tools?q=doctor')).items).toEqual([]);
  });
});
