import { mkdirSync, readFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { definitions } from '../../src/config/definitions';
import type { SettingGroup } from '../../src/config/setting';
import { freePortPair } from '../../test/support/ports';
import type { Endpoint, Form } from './mcp-client';
import { descendantsOf } from './process-tree';
import { type Server, startServer } from './processes';

export const MAIN = resolve('dist/main.js');
export const ADD_TOOL = '@mcp.tool\ndef add(a: int, b: int) -> int:\n    return a + b\n';

const ADMIN_KEY = 'the-admin-key-of-the-benchmark';
const { version } = JSON.parse(readFileSync('package.json', 'utf8')) as { version: string };
export const BOX_VERSIONS = `mcp-box ${version}, Node ${process.versions.node}`;

export interface Box extends Server {
  /** With a key that has been issued for calling alone. */
  endpoint(form: Form): Endpoint;
  /** Issues another such key. */
  addKey(name: string): Promise<string>;
  /** The value of the gauge `mcp_box_<name>`. */
  metric(name: string): Promise<number>;
  upload(name: string, code: string, policy?: object): Promise<void>;
  admin<Body>(method: string, path: string, body?: string): Promise<Body>;
}

/** All servers share a cache of Python packages, and none has the user's own settings. */
export function boxEnvironment(home: string): NodeJS.ProcessEnv {
  const env = { ...process.env };
  for (const group of Object.values<SettingGroup>(definitions)) {
    for (const { name } of Object.values(group)) delete env[name];
  }
  return {
    ...env,
    MCP_BOX_HOME: home,
    MCP_BOX_CACHE_DIR: resolve('.venv', 'bench-cache'),
    MCP_BOX_ADMIN_KEY: ADMIN_KEY,
  };
}

/** The built server. Default settings mean a sandbox and a call log; metrics are read once, which starts them. */
export async function startBox(home: string, settings: NodeJS.ProcessEnv = {}): Promise<Box> {
  mkdirSync(home, { recursive: true });
  const port = await freePortPair();
  const base = `http://127.0.0.1:${port + 1}`;
  const options = { cwd: home, env: { ...boxEnvironment(home), ...settings } };
  const server = await startServer(
    process.execPath,
    [MAIN, 'serve', '--port', String(port)],
    `${base}/readyz`,
    options,
  );

  const request = async (method: string, path: string, body?: string): Promise<string> => {
    const reply = await fetch(base + path, {
      method,
      body,
      headers: { Authorization: `Bearer ${ADMIN_KEY}` },
    });
    if (!reply.ok) throw new Error(`${method} ${path} failed: ${await reply.text()}`);
    return reply.text();
  };
  const admin = async <Body>(method: string, path: string, body?: string): Promise<Body> =>
    JSON.parse((await request(method, `/api/v1${path}`, body)) || 'null') as Body;

  await request('GET', '/metrics');
  const addKey = async (name: string): Promise<string> => {
    const body = JSON.stringify({ name, tools: ['*', '!llms_*'] });
    return (await admin<{ key: string }>('POST', '/keys', body)).key;
  };
  const key = await addKey('bench');
  return {
    ...server,
    admin,
    addKey,
    metric: async (name) =>
      Number(new RegExp(`^mcp_box_${name} (.+)`, 'm').exec(await request('GET', '/metrics'))?.[1]),
    endpoint: (form) => ({ ports: [port], form, key }),
    upload: (name, code, policy = {}) =>
      admin('PUT', `/tools/${name}?policy=${encodeURIComponent(JSON.stringify(policy))}`, code),
  };
}

/** Disabling an upload ends its workers. */
export async function endWorkers(box: Box, upload: string): Promise<void> {
  await box.admin('POST', `/tools/${upload}/disable`);
  await box.admin('POST', `/tools/${upload}/enable`);
  while (descendantsOf(box.pid).some(({ command }) => command.startsWith('python')))
    await sleep(50);
}
