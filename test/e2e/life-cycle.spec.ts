import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Box, startBox, tempDirectory, textOf, toolNames } from '../support/box';
import { eventually } from '../support/eventually';
import { VARIANT } from '../support/variant';

const NAP = `
import time
from mcp_box import Context

@mcp.tool
def nap(seconds: float, ctx: Context) -> str:
    ctx.report_progress(0)
    time.sleep(seconds)
    return "rested"
`;

let box: Box | undefined;
afterEach(() => box?.stop());

it('prints its URLs, store, backend and client settings', async () => {
  box = await startBox();
  const url = `http://localhost:${box.mcpPort}/mcp`;
  expect(box.output()).toContain(`http://localhost:${box.adminPort}`);
  const onPostgres = VARIANT === 'postgres';
  expect(box.output()).toContain(
    onPostgres ? 'PostgreSQL box@' : join(box.home, 'config', 'mcp-tool.json'),
  );
  expect(/Sandbox +(.*)\n/.exec(box.output())?.[1]).toBe(
    onPostgres ? 'bwrap' : (VARIANT ?? 'bwrap'),
  );
  expect(box.output()).not.toMatch(/Mapped|Nest|dependencies initialized/);
  const settings = JSON.parse(/\{"mcpServers".*/.exec(box.output())![0]);
  expect(settings.mcpServers['mcp-box']).toEqual({ type: 'http', url });
});

it('names all bad settings at once, from the environment and from .env', async () => {
  const home = tempDirectory();
  writeFileSync(join(home, '.env'), '\ufeffMCP_BOX_CALL_TIMEOUT="soon"\r\n');
  await expect(startBox({ home, env: { SANDBOX_MODE: 'docker' } })).rejects.toThrow(
    /status 1:\nmcp-box: Bad settings:\n +SANDBOX_MODE="docker".*\n +MCP_BOX_CALL_TIMEOUT="soon".*\n$/,
  );
  box = await startBox({ home, env: { MCP_BOX_CALL_TIMEOUT: '5' } });
});

it('says which port is in use', async () => {
  box = await startBox();
  const second = new Box(box.mcpPort, {});
  await expect(second.start()).rejects.toThrow(`port ${box.mcpPort}: the port is in use`);
  await second.stop();
});

it('is alive but not ready until stored uploads are imported, and a list waits for them', async () => {
  const home = tempDirectory();
  mkdirSync(join(home, 'config'));
  const entry = { mcp_tool_name: 'nap', mcp_tool_code: `${NAP}\ntime.sleep(3)` };
  writeFileSync(join(home, 'config', 'mcp-tool.json'), JSON.stringify([entry]));
  box = await startBox({ home, env: { STORE_IN_FILE: 'true' } });
  expect((await box.admin('/readyz')).status).toBe(503);
  expect((await box.admin('/healthz')).status).toBe(200);
  expect(await toolNames(await box.connect())).toEqual(['nap']);
  await eventually(async () => expect((await box!.admin('/readyz')).status).toBe(200));
});

it('lets a running call finish when it stops, and ends one that takes too long', async () => {
  box = await startBox({ env: { MCP_BOX_SHUTDOWN_TIMEOUT: '4' } });
  await box.mustAdd('nap', NAP);
  const client = await box.connect();
  let started = 0;
  const nap = (seconds: number) =>
    client.callTool({ name: 'nap', arguments: { seconds } }, { onprogress: () => started++ });
  const long = nap(50);
  await eventually(() => expect(started).toBe(1));
  const short = nap(1);
  await eventually(() => expect(started).toBe(2));

  const status = box.kill('SIGTERM');
  expect(textOf(await short)).toBe('rested');
  expect(textOf(await long)).toBe('The call was cancelled.\nThe server is stopping.');
  expect(await status).toBe(0);
});
