// npm run test:servers [-- -t NAME]: each server must list and answer the same, directly and in the Box.
import { execFile } from 'node:child_process';
import { once } from 'node:events';
import { chmodSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { dirname, join } from 'node:path';
import { promisify } from 'node:util';
import { Client } from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import { type Box, startBox, tempDirectory, textOf } from '../support/box';
import { NPM_SERVERS } from './npm-servers';
import { PYPI_SERVERS } from './pypi-servers';
import type { Server } from './server';

const run = promisify(execFile);

const FILES = {
  'notes.txt': 'Order more tea.\n',
  'page.html': '<html><body><h1>Shop</h1><p>We sell <b>tea</b>.</p></body></html>\n',
  'sales.csv': 'item,amount\ntea,3\ncake,4\n',
};
const MOUNT = '/mnt/files';
/** Whom a sandbox runs as where the server is root. */
const NOBODY = '65534:65534';
const DATE = '2026-01-01T00:00:00Z';
/** What the Box tells a server, some of which declare tools to match. */
const capabilities = { elicitation: { form: {}, url: {} }, sampling: { tools: {} }, roots: {} };

const scratch = tempDirectory();
const UV = join(scratch, 'uv', 'bin', 'uv');
const web = createServer(({ url = '' }, response) => {
  const page = FILES[url.slice(1).replace(/\?.*/, '')];
  response.writeHead(page ? 200 : 404, { 'Content-Type': 'text/html' }).end(page);
});
let box: Box;
let webHost: string;

beforeAll(async () => {
  chmodSync(scratch, 0o755);
  await run('python3', ['-m', 'pip', 'install', '--target', join(scratch, 'uv'), 'uv']);
  await once(web.listen(0, '127.0.0.1'), 'listening');
  webHost = `127.0.0.1:${(web.address() as AddressInfo).port}`;
  const env = { MCP_BOX_EGRESS_ALLOW: webHost, MCP_BOX_TOOLSETS: 'tools' };
  // A browser has more threads than the default allows.
  box = await startBox({ env: { ...env, MCP_BOX_WORKER_PROCESSES: '256' } });
});

afterAll(async () => {
  web.close();
  await box?.stop();
  rmSync(scratch, { recursive: true, force: true });
});

async function makeFiles(directory: string) {
  mkdirSync(directory);
  for (const [name, text] of Object.entries(FILES)) writeFileSync(join(directory, name), text);
  const env = { PATH: process.env.PATH, GIT_AUTHOR_DATE: DATE, GIT_COMMITTER_DATE: DATE };
  const author = ['-c', 'user.name=Ada', '-c', 'user.email=ada@example.com'];
  for (const command of ['init -b main', 'add .', 'commit -m First'])
    await run('git', [...author, ...command.split(' ')], { cwd: directory, env });
  return directory;
}

/** With the registry's own client. Resolves to the directory of its commands. */
async function install({ source, with: others = [] }: Server, directory: string) {
  const packages = [source.replace(/^\w+:/, ''), ...others];
  if (source.startsWith('npm:')) {
    const options = ['--no-audit', '--no-fund', '--ignore-scripts', '--prefix', directory];
    await run('npm', ['install', ...options, ...packages]);
    return join(directory, 'node_modules', '.bin');
  }
  const env = { ...process.env, UV_CACHE_DIR: join(scratch, 'uv-cache') };
  await run(UV, ['venv', '--python', 'python3', '--no-managed-python', directory], { env });
  await run(UV, ['pip', 'install', '--python', directory, ...packages], { env });
  return join(directory, 'bin');
}

function filledIn(server: Server, files: string): Server {
  const text = JSON.stringify({ ...server, varies: undefined });
  return JSON.parse(text.replaceAll('$FILES', files).replaceAll('$WEB', `http://${webHost}`));
}

/** The Box rewrites schemas for strict clients, so only their parameters are compared. */
async function observe(client: Client, server: Server, files: string, prefix = '') {
  const tools = (await client.listTools()).tools
    .map(({ name, description, inputSchema }) => ({
      name: name.slice(prefix.length),
      description,
      parameters: Object.keys(inputSchema.properties ?? {}),
      required: inputSchema.required ?? [],
    }))
    .sort((a, b) => a.name.localeCompare(b.name));
  const results = [];
  for (const [name, args] of filledIn(server, files).calls) {
    const result = await client.callTool({ name: prefix + name, arguments: { ...args } });
    if (result.isError) throw new Error(`${name} failed in ${files}: ${textOf(result)}`);
    const text = JSON.stringify([result.content, result.structuredContent]);
    results.push(server.varies ? text.replace(server.varies, '') : text);
  }
  return JSON.parse(JSON.stringify({ tools, results }).replaceAll(files, '$FILES'));
}

async function directly(server: Server, directory: string) {
  const files = await makeFiles(join(directory, 'direct'));
  const bin = await install(server, join(directory, 'packages'));
  const { source, command, args, env } = filledIn(server, files);
  const transport = new StdioClientTransport({
    command: join(bin, command ?? /^\w+:(?:@.+?\/)?([\w.-]+)/.exec(source)![1]),
    args,
    cwd: directory,
    env: {
      PATH: `${bin}:${dirname(process.execPath)}:/usr/bin:/bin`,
      HOME: directory,
      DO_NOT_TRACK: '1',
      ...env,
    },
    stderr: 'pipe',
  });
  let stderr = '';
  transport.stderr!.on('data', (chunk) => (stderr = (stderr + chunk).slice(-2000)));
  const client = new Client(
    { name: 'test', version: '1' },
    { capabilities, versionNegotiation: { mode: 'legacy' } },
  );
  client.setRequestHandler('roots/list', () => ({ roots: [] }));
  try {
    await client.connect(transport, { timeout: 300_000 });
    return await observe(client, server, files);
  } catch (cause) {
    throw new Error(`It fails when run directly: ${String(cause)}\n${stderr}`, { cause });
  } finally {
    await client.close();
  }
}

async function inTheBox(server: Server, directory: string) {
  const files = await makeFiles(join(directory, 'box'));
  if (process.getuid!() === 0) await run('chown', ['-R', NOBODY, files]);
  const { source, entry, prefix, args, env } = filledIn(server, MOUNT);
  // A sandbox with mounts has no Unix sockets, which a browser needs.
  const usesFiles = JSON.stringify(server).includes('$FILES');
  const mounts = usesFiles ? [{ source: files, target: MOUNT, writable: true }] : undefined;
  const policy = { env: { DO_NOT_TRACK: '1', ...env }, mounts, network: [webHost] };
  await box.mustPutSource('server', { source, entry, prefix, args, policy });
  try {
    return await observe(
      await box.connect('http-session', { key: box.adminKey }),
      server,
      MOUNT,
      prefix,
    );
  } finally {
    await box.must('DELETE', '/tools/server?purge=true');
  }
}

it.each([...PYPI_SERVERS, ...NPM_SERVERS].map((each) => [each.source, each] as const))(
  '%s',
  async (_, server) => {
    const directory = mkdtempSync(join(scratch, 'server-'));
    chmodSync(directory, 0o755);
    const expected = await directly(server, directory);
    expect(expected.results).not.toEqual([]);
    expect(await inTheBox(server, directory)).toEqual(expected);
    rmSync(directory, { recursive: true });
  },
);
