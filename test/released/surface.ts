import { execFile } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { dirname, join } from 'node:path';
import { promisify } from 'node:util';
import { type Box, startBox, textOf, toolNames } from '../support/box';
import { eventually } from '../support/eventually';
import { initialize, MCP_HEADERS, open, openStream, rpc, rpc2026, send } from '../support/http';
import { parseHelp } from './help';
import { type Route, routesOf } from './openapi';
import { normalise, type Schema } from './schema';

export interface PythonName {
  kind: string;
  /** `kind` is that of `inspect.Parameter`, and `default` a `repr`. */
  parameters?: { name: string; kind: string; default?: string }[];
}

/** All that a program can be written against. */
export interface Surface {
  routes: Record<string, Route>;
  /** No document describes this port, so these are its answers to requests. */
  mcpPort: Record<string, unknown>;
  tools: Record<string, { input: Schema; output: Schema; annotations: object }>;
  /** The tools that are listed under each query of `/mcp`. */
  toolLists: Record<string, string[]>;
  commands: Record<string, Schema>;
  /** Each variable, with its default. */
  settings: Record<string, string>;
  python: Record<string, PythonName>;
}

const TOOLSETS = ['hostops', 'llms', 'authoring'];
const SESSION_REVISIONS = ['2024-11-05', '2025-03-26', '2025-06-18', '2025-11-25'];

/** Reads a build as its users see it. Nothing here imports from `src/`, so any layout will do. */
export async function readSurface(executable: string): Promise<Surface> {
  // The OAuth metadata has a route only where an issuer is set.
  const issuer = createServer((_, response) => response.writeHead(404).end()).unref();
  await once(issuer.listen(0, '127.0.0.1'), 'listening');
  const env = {
    MCP_BOX_TOOLSETS: undefined,
    MCP_BOX_OAUTH_ISSUER: `http://127.0.0.1:${(issuer.address() as AddressInfo).port}`,
    HOSTOPS_MCP_SSH_CONFIG_FILE: '/dev/null',
  };
  const box = await startBox({ executable, env });
  try {
    const headers = { Authorization: `Bearer ${box.adminKey}` };
    return {
      routes: routesOf(await (await box.admin('/openapi.json', { headers })).json()),
      mcpPort: await readMcpPort(box, headers),
      ...(await readTools(box)),
      commands: await readCommands(executable, box.env),
      settings: readSettings(join(dirname(executable), '..', '.env.example')),
      python: await readPython(box),
    };
  } finally {
    await box.stop();
    issuer.close();
  }
}

async function readMcpPort({ mcpPort }: Box, key: Record<string, string>) {
  const answers = {};
  const statusOf = async (path: string, request: Parameters<typeof open>[2]) => {
    const response = await open(mcpPort, path, request);
    response.destroy();
    return response.statusCode;
  };

  for (const revision of SESSION_REVISIONS) {
    const opened = await send(mcpPort, '/mcp', initialize(key, revision));
    const headers = {
      ...MCP_HEADERS,
      ...key,
      'Mcp-Session-Id': String(opened.headers['mcp-session-id']),
    };
    answers[`/mcp, ${revision}`] = {
      protocolVersion: /"protocolVersion":"(.*?)"/.exec(opened.body)?.[1],
      POST: opened.status,
      GET: await statusOf('/mcp', { headers }),
      DELETE: await statusOf('/mcp', { method: 'DELETE', headers }),
    };
  }
  const modern = rpc2026('tools/list');
  Object.assign(modern.headers, key);
  answers['/mcp, 2026-07-28'] = { POST: await statusOf('/mcp', modern) };
  answers['/mcp/, with no session'] = { POST: await statusOf('/mcp/', rpc('ping', {}, key)) };
  answers['/mcp, with no key'] = { POST: await statusOf('/mcp', rpc('ping')) };

  const stream = await openStream(mcpPort, '/sse', { headers: key });
  answers['/sse'] = { GET: stream.status };
  if (stream.status === 200) {
    const endpoint = await eventually(() => /^data: (.+)\n/m.exec(stream.text)![1]);
    answers[endpoint.replace(/=.*/, '=')] = { POST: await statusOf(endpoint, initialize(key)) };
  }
  stream.close();

  for (const resource of ['', '/mcp', '/sse']) {
    const path = `/.well-known/oauth-protected-resource${resource}`;
    const { status, body } = await send(mcpPort, path);
    answers[path] = { GET: status, fields: Object.keys(JSON.parse(body)) };
  }
  return answers;
}

async function readTools(box: Box) {
  const tools = {};
  const toolLists = {};
  const views = [{}, { compact: 'true' as const }, ...TOOLSETS.map((toolsets) => ({ toolsets }))];
  for (const view of views) {
    const client = await box.connect('http-session', { key: box.adminKey, view });
    toolLists[`?${new URLSearchParams(view)}`] = await toolNames(client);
    for (const tool of (await client.listTools()).tools) {
      const { title, ...annotations } = tool.annotations ?? {};
      const [input, output] = [tool.inputSchema, tool.outputSchema].map((each) =>
        normalise(each ?? {}),
      );
      tools[tool.name] = { input, output, annotations };
    }
  }
  return { tools, toolLists };
}

async function readCommands(executable: string, env: Box['env'], words: string[] = []) {
  const { stdout } = await promisify(execFile)(executable, [...words, '--help'], { env });
  const { subcommands, accepts } = parseHelp(stdout);
  const commands = { [['mcp-box', ...words].join(' ')]: accepts };
  for (const name of subcommands) {
    // Commander's own command has no help page.
    if (name === 'help') commands[['mcp-box', ...words, name].join(' ')] = {};
    else Object.assign(commands, await readCommands(executable, env, [...words, name]));
  }
  return commands;
}

function readSettings(envExample: string) {
  const lines = readFileSync(envExample, 'utf8').matchAll(/^#?(\w+)=(.*)$/gm);
  return Object.fromEntries([...lines].map(([, name, fallback]) => [name, fallback]));
}

async function readPython(box: Box) {
  await box.mustAdd('python_names', readFileSync(join(__dirname, 'python_names.py')));
  const result = await box.must('POST', '/call/python_names', {});
  if (result.isError) throw new Error(textOf(result));
  return JSON.parse(textOf(result));
}
