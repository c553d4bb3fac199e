import { readFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { definitions } from '../../src/config/definitions';
import type { SettingGroup } from '../../src/config/setting';
import type { Contender } from './benchmark';
import { freePort, startServer } from './processes';

/** The built server with one upload. Default settings mean a sandbox, or a refused upload. */
export async function startBox(home: string, name: string, code: string): Promise<Contender> {
  const port = await freePort();
  const admin = `http://127.0.0.1:${port + 1}`;
  await startServer(
    process.execPath,
    [resolve('dist/main.js'), 'serve', '--port', String(port)],
    `${admin}/readyz`,
    { cwd: home, env: { ...environmentWithoutSettings(), MCP_BOX_HOME: home } },
  );

  const reply = await fetch(`${admin}/add_mcp_tool/?mcp_tool_name=${encodeURIComponent(name)}`, {
    method: 'POST',
    body: code,
  });
  const outcome = (await reply.json()) as { result?: number };
  if (outcome.result !== 0) throw new Error(`The upload failed: ${JSON.stringify(outcome)}`);

  const { version } = JSON.parse(readFileSync('package.json', 'utf8')) as { version: string };
  const versions = `mcp-box ${version}, Node ${process.versions.node}`;
  return { name: 'MCP Box', versions, portFor: () => port };
}

function environmentWithoutSettings(): NodeJS.ProcessEnv {
  const env = { ...process.env };
  for (const group of Object.values<SettingGroup>(definitions)) {
    for (const { name } of Object.values(group)) delete env[name];
  }
  return env;
}
