import { readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import type { Client } from '@modelcontextprotocol/client';
import { type Box, startBox, textOf } from '../support/box';
import { eventually } from '../support/eventually';

const SECRET = 'tr0ub4dor "&" ключ/3';
const SHOWS = `
import os, sys, time, urllib.parse
from mcp_box import Context

@mcp.tool
def variable(name: str) -> str:
    return os.environ.get(name, "unset")

@mcp.tool
def reversed_variable(name: str) -> str:
    return os.environ.get(name, "")[::-1]

@mcp.tool
def leak(ctx: Context) -> dict:
    token = os.environ["TOKEN"]
    print("printed", token, flush=True)
    ctx.info(token)
    return {"plain": token, "url": urllib.parse.quote_plus(token)}

@mcp.tool
def fail():
    raise KeyError(os.environ["TOKEN"])

@mcp.tool
def nap(seconds: float):
    time.sleep(seconds)
`;
const COUNTS = `
from pathlib import Path

@mcp.tool
def count() -> int:
    path = Path(__file__).with_name("count")
    path.write_text(str(int(path.read_text()) + 1 if path.exists() else 1))
    return int(path.read_text())
`;

let box: Box, client: Client;
const call = async (name: string, args = {}) =>
  textOf(await client.callTool({ name, arguments: args }));

beforeAll(async () => {
  box = await startBox();
  await box.mustAdd('shows', SHOWS);
  await box.setSecret('TOKEN', SECRET);
  client = await box.connect('http-session', { key: box.adminKey });
});
afterAll(() => box.stop());

describe('a policy', () => {
  it('is the default at first, and stays so when sent back unchanged', async () => {
    const policy = await box.must('GET', '/tools/shows/policy');
    expect(policy).toMatchObject({
      network: 'public',
      secrets: [],
      isolation: 'warm',
      timeout: null,
    });
    expect(await box.setPolicy('shows', policy)).toEqual(policy);
    expect((await box.must('GET', '/tools/shows')).default_policy).toBe(true);
  });

  it('takes effect on the next call, and outlasts a restart', async () => {
    expect(await call('variable', { name: 'REGION' })).toBe('unset');
    await box.setPolicy('shows', { env: { REGION: 'eu' }, timeout: 1 });
    expect(await call('variable', { name: 'REGION' })).toBe('eu');
    await box.restart();
    client = await box.connect('http-session', { key: box.adminKey });
    expect(await call('nap', { seconds: 30 })).toContain(
      "timed out after 1 s and was stopped (the policy's timeout)",
    );
  });

  it.each([
    [{ netwrok: 'none' }, 'There is no field "netwrok"'],
    [{ network: 'private' }, 'network: expected "public", "none", or a list'],
    [{ network: ['http://example.com/'] }, 'network: '],
    [{ secrets: ['ABSENT'] }, 'There is no secret named ABSENT'],
    [{ secrets: 'TOKEN' }, 'secrets must be an array'],
    [{ secrets: ['TOKEN'], env: { TOKEN: '' } }, 'TOKEN is both in secrets and in env'],
    [{ env: { 'A=B': '' } }, "env: a variable's name"],
    [{ timeout: 3601 }, 'timeout must not be greater than 3600'],
    [{ memory: 512 }, 'a bare number is bytes'],
    [{ workers: 0 }, 'workers must not be less than 1'],
    [{ isolation: 'cold' }, 'warm, shared, fresh'],
    [{ grants: [{ tool: 'run' }] }, 'grants: expected a list such as'],
    [[], 'Expected a JSON object'],
  ])('is refused whole where it is %j', async (policy, message) => {
    const before = await box.must('GET', '/tools/shows/policy');
    const { status, body } = await box.api('PUT', '/tools/shows/policy', policy);
    expect({ status, error: body.error }).toEqual({
      status: 422,
      error: expect.stringContaining(message),
    });
    expect(await box.must('GET', '/tools/shows/policy')).toEqual(before);
  });

  it('goes only to the version that the admin has read, where If-Match names one', async () => {
    const headers = { 'If-Match': '"0-earlier"' };
    expect((await box.api('PUT', '/tools/shows/policy', {}, { headers })).status).toBe(412);
  });

  it('lets one file declare other tools in each upload', async () => {
    const code = 'import os\nmcp.tool(name=os.environ["NAME"])(lambda: os.environ["NAME"])\n';
    for (const name of ['east', 'west'])
      await box.must('PUT', `/tools/${name}?policy={"env":{"NAME":"${name}"}}`, code);
    expect([await call('east'), await call('west')]).toEqual(['east', 'west']);
  });

  it('leaves another upload of the same file alone in a rollback', async () => {
    const code = 'import os\nmcp.tool(name=os.environ.get("NAME", "unnamed"))(lambda: 1)\n';
    await box.must('PUT', '/tools/north?policy={"env":{"NAME":"north"}}', code);
    await box.must('PUT', '/tools/unnamed', code);
    await box.setPolicy('north', {});
    await box.must('POST', '/tools/north/rollback', { version: 1 });
    expect((await box.must('GET', '/tools/unnamed')).tools).toMatchObject([{ name: 'unnamed' }]);
  });

  it('is out of the reach of a caller with no key, and guards its upload', async () => {
    const keyless = (path: string, body?: string) => box.admin(path, { method: 'POST', body });
    expect((await box.api('PUT', '/tools/shows/policy', {}, { key: null })).status).toBe(401);
    const removal = await keyless('/remove_mcp_tool/?mcp_tool_name=shows');
    expect(await removal.json()).toMatchObject({
      result: 3,
      error: expect.stringContaining('only an admin'),
    });
    const granted = await keyless(
      '/add_mcp_tool/?mcp_tool_name=own&policy={"secrets":["TOKEN"]}',
      COUNTS,
    );
    expect(await granted.json()).toMatchObject({ result: 3 });
  });
});

describe('a secret', () => {
  it('reaches the upload whose policy names it, and follows a change', async () => {
    expect(await call('variable', { name: 'TOKEN' })).toBe('unset');
    await box.setPolicy('shows', { secrets: ['TOKEN'] });
    await box.must('PUT', '/secrets/TOKEN', 'as echo sends it\n');
    expect(await call('reversed_variable', { name: 'TOKEN' })).toBe('ti sdnes ohce sa');
    await box.setSecret('TOKEN', SECRET);
    expect(await call('reversed_variable', { name: 'TOKEN' })).toBe([...SECRET].reverse().join(''));
  });

  it('is masked in results, errors, messages and the log', async () => {
    const messages: unknown[] = [];
    client.setNotificationHandler(
      'notifications/message',
      ({ params }) => void messages.push(params.data),
    );
    const result = await client.callTool({ name: 'leak' });
    expect(result.structuredContent ?? JSON.parse(textOf(result))).toEqual({
      plain: '***',
      url: '***',
    });
    expect(textOf(result)).not.toContain('tr0ub4dor');
    expect(await call('fail')).toContain("KeyError: '***'");
    expect(messages).toEqual(['***']);
    await eventually(() => expect(box.output()).toContain('printed ***'));
  });

  it('cannot be read back, is on no disk in the clear, and has its key in a private file', async () => {
    expect((await box.must('GET', '/secrets')).items).toEqual([
      { name: 'TOKEN', updated_at: expect.any(String), used_by: ['shows'] },
    ]);
    expect((await box.api('GET', '/secrets/TOKEN')).status).toBe(404);
    const files = readdirSync(box.home, { recursive: true }).map((name) =>
      join(box.home, String(name)),
    );
    const texts = files
      .filter((file) => statSync(file).isFile())
      .map((file) => readFileSync(file, 'utf8'));
    expect([...texts, box.output()].filter((text) => text.includes('tr0ub4dor'))).toEqual([]);
    expect(statSync(join(box.home, 'config', 'encryption.key')).mode & 0o777).toBe(0o600);
  });

  it('hides its upload from a caller with no key', async () => {
    await expect((await box.connect()).callTool({ name: 'leak' })).rejects.toThrow('Unknown tool');
  });

  it('does not get into a schema', async () => {
    const code = 'import os\n@mcp.tool\ndef query(dsn: str = os.environ["TOKEN"]): ...\n';
    const { tools } = await box.must(
      'PUT',
      '/tools/query?dry_run&policy={"secrets":["TOKEN"]}',
      code,
    );
    expect(tools[0].inputSchema.properties.dsn.default).toBe('***');
  });

  it('can be given with code that needs it to import', async () => {
    const code =
      'import os\nTOKEN = os.environ["TOKEN"]\n@mcp.tool\ndef size() -> int:\n    return len(TOKEN)\n';
    expect((await box.api('PUT', '/tools/needy', code)).body).toMatchObject({
      statusCode: 422,
      line: 2,
    });
    await box.must('PUT', '/tools/needy?policy={"secrets":["TOKEN"]}', code);
    expect(await call('size')).toBe(String(SECRET.length));
    const refused = await box.api(
      'PUT',
      '/tools/needy',
      'import os\nraise ValueError(os.environ["TOKEN"])',
    );
    expect(refused.body.error).toContain('ValueError: ***');
  });

  it('is deleted only once no policy names it', async () => {
    expect((await box.api('DELETE', '/secrets/TOKEN')).body.error).toContain('"shows", "needy"');
    await box.setSecret('SPARE', 'x');
    expect((await box.api('DELETE', '/secrets/SPARE')).status).toBe(204);
    expect((await box.api('DELETE', '/secrets/SPARE')).status).toBe(404);
  });
});

describe('a removed upload', () => {
  const keyless = { key: null };

  it('gets back its data, history and policy when its owner adds the name again', async () => {
    await box.mustAdd('counts', COUNTS);
    await box.setPolicy('counts', { timeout: 5 });
    expect(await call('count')).toBe('1');
    await box.must('PUT', '/tools/counts', `${COUNTS}# version 2`);
    expect(await call('count')).toBe('2');
    await box.remove('counts');
    await box.mustAdd('counts', COUNTS);
    expect(await call('count')).toBe('3');
    expect((await box.must('GET', '/tools/counts/versions')).total).toBe(3);
    expect((await box.must('GET', '/tools/counts/policy')).timeout).toBe(5);
  });

  it('leaves nothing to another owner, and keeps it for its own', async () => {
    await box.remove('counts');
    expect(await box.must('PUT', '/tools/counts', COUNTS, keyless)).toMatchObject({
      version: 1,
      default_policy: true,
    });
    expect(await call('count')).toBe('1');
    await box.remove('counts');
    await box.mustAdd('counts', COUNTS);
    expect(await call('count')).toBe('4');
  });

  it('leaves nothing once purged', async () => {
    await box.must('DELETE', '/tools/counts?purge=true');
    expect(await box.must('PUT', '/tools/counts', COUNTS)).toMatchObject({
      version: 1,
      default_policy: true,
    });
    expect(await call('count')).toBe('1');
    await box.remove('counts');
  });

  it("does not hand an admin's policy to its author's next code", async () => {
    await box.must('PUT', '/tools/counts', COUNTS, keyless);
    await box.setPolicy('counts', { secrets: ['TOKEN'] });
    await box.remove('counts');
    expect(await box.must('PUT', '/tools/counts', COUNTS, keyless)).toMatchObject({
      version: 1,
      default_policy: true,
    });
  });
});
