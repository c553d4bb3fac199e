import { readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Client } from '@modelcontextprotocol/client';
import { type Box, startBox, tempDirectory } from '../support/box';
import { call } from '../support/call';
import { NPM_TOKEN, startNpmRegistry, tarOf } from '../support/npm-registry';

/** The least that is an MCP server: `serve(name, answer)` has one tool. */
const TINY_MCP = `
exports.version = require('./package.json').version;
exports.serve = (name, answer) =>
  require('readline').createInterface({ input: process.stdin }).on('line', async (line) => {
    const { id, method, params } = JSON.parse(line);
    const reply = (result) => console.log(JSON.stringify({ jsonrpc: '2.0', id, result }));
    if (method === 'initialize') reply({ ...params, capabilities: { tools: {} } });
    if (method === 'tools/list') reply({ tools: [{ name, inputSchema: { type: 'object' } }] });
    if (method === 'tools/call') reply({ content: [], structuredContent: await answer(params.arguments) });
  });
`;

const NOTES = `#!/usr/bin/env node
import { appendFile, readFile } from 'node:fs/promises';
import { serve, version } from '@test/tiny-mcp';
const beside = (name) => new URL(name, import.meta.url);
serve('note', async ({ text = '' }) => {
  await appendFile(beside('notes.txt'), text);
  return {
    notes: await readFile(beside('notes.txt'), 'utf8'),
    installed: JSON.parse(await readFile(beside('installed.json'), 'utf8')),
    changedCode: await appendFile(beside('index.js'), '//').then(() => true, () => false),
    args: process.argv.slice(2),
    version,
  };
});
`;

let box: Box;
let client: Client;
let registry: Awaited<ReturnType<typeof startNpmRegistry>>;
const outside = tempDirectory();
const cache = join(outside, 'cache');
const marker = join(outside, 'marker');

const publishLibrary = (version: string) =>
  registry.publish({ name: '@test/tiny-mcp', version }, { 'index.js': TINY_MCP });

async function putProject(name: string, files: Record<string, string | object>, request = {}) {
  const texts = Object.entries(files).map(([path, content]) => [
    path,
    typeof content === 'string' ? content : JSON.stringify(content),
  ]);
  const headers = { Authorization: `Bearer ${box.adminKey}` };
  const body = tarOf(Object.fromEntries(texts));
  const saved = await box.admin('/api/v1/archives', { method: 'POST', headers, body });
  const { source } = (await saved.json()) as { source: string };
  return box.putSource(name, { source, ...request });
}

beforeAll(async () => {
  registry = await startNpmRegistry();
  publishLibrary('1.0.0');
  writeFileSync(marker, '');
  box = await startBox({
    env: { ...registry.env, MCP_BOX_CACHE_DIR: cache, SANDBOX_MODE: 'bwrap' },
  });
  client = await box.connect('http-session', { key: box.adminKey });
});

afterAll(async () => {
  await box?.stop();
  registry?.stop();
  rmSync(outside, { recursive: true, force: true });
});

describe('an npm package', () => {
  const request = { source: 'npm:@test/notes', args: ['--greeting', '$HOME and more'] };
  const note = async (text = '') => call(client, 'note', { text });

  beforeAll(async () => {
    const install = `
      const fs = require('fs');
      const seesHost = fs.existsSync(${JSON.stringify(marker)});
      fs.writeFileSync('installed.json', JSON.stringify({ seesHost, env: process.env }));`;
    registry.publish(
      {
        name: '@test/notes',
        type: 'module',
        bin: { notes: 'index.js', other: 'install.cjs' },
        scripts: { postinstall: 'node install.cjs' },
        engines: { node: '>=999' },
        dependencies: { '@test/tiny-mcp': 'latest' },
      },
      { 'index.js': NOTES, 'install.cjs': install, 'notes.txt': 'shipped ' },
    );
    await box.mustPutSource('notes', request);
  });

  it("gets its arguments, and runs its install script in a sandbox without the registry's token", async () => {
    const { installed, args } = await note();

    expect(args).toEqual(request.args);
    expect(installed.seesHost).toBe(false);
    expect(JSON.stringify(installed.env)).not.toContain(NPM_TOKEN);
  });

  it('writes beside its code without changing the shared files', async () => {
    expect(await note('first')).toMatchObject({ notes: 'shipped first', changedCode: false });

    const [tree] = readdirSync(join(cache, 'node'));
    const shared = join(cache, 'node', tree!, 'node_modules/@test/notes/notes.txt');
    expect(readFileSync(shared, 'utf8')).toBe('shipped ');
  });

  it('keeps its versions with an empty cache and on a replace, until an upgrade', async () => {
    publishLibrary('1.1.0');
    for (const name of ['node', 'npm']) rmSync(join(cache, name), { recursive: true });

    const replaced = await box.mustPutSource('notes', { ...request, args: [] });

    expect(await note()).toMatchObject({ version: '1.0.0', notes: 'shipped first' });
    expect(replaced.warnings).toEqual([expect.stringContaining('@test/notes@1.0.0 needs >=999')]);
    expect(JSON.stringify(await box.must('GET', '/tools/notes'))).not.toContain(registry.host);

    await box.mustPutSource('notes', request, '?upgrade');
    expect(await note()).toMatchObject({ version: '1.1.0', notes: 'shipped first' });
  });

  it('lists its commands when the entry is not one of them', async () => {
    const { body } = await box.putSource('notes', { ...request, entry: 'nope' });

    expect(body.error).toContain('Choose one as the entry: notes, other');
  });

  it.each([
    ['a git repository', () => `git+http://${registry.host}/outside.git`],
    ['a URL', () => `http://${registry.host}/outside.tgz`],
    ['a path', () => `file:${outside}`],
  ])('is refused if a dependency comes from %s', async (origin, spec) => {
    registry.publish({ name: '@test/odd', bin: 'a.js', dependencies: { inner: spec() } });

    const { status, body } = await box.putSource('odd', { source: 'npm:@test/odd' });

    expect(status).toBe(422);
    expect(body.error).toContain(`The dependency inner comes from ${origin}`);
    expect(registry.requests.join()).not.toContain('outside');
  });

  it('takes only versions from its shrinkwrap, and survives a failed optional build', async () => {
    registry.publish({ name: '@test/addon', scripts: { install: 'exit 1' } });
    const needs = {
      dependencies: { '@test/tiny-mcp': '^1' },
      optionalDependencies: { '@test/addon': '1' },
    };
    const resolved = `http://${registry.host}/outside.tgz`;
    const packages = {
      '': needs,
      'node_modules/@test/tiny-mcp': { version: '1.0.0', resolved },
      'node_modules/elsewhere': { link: true, resolved: outside },
    };
    registry.publish(
      { name: '@test/wrapped', bin: { wrapped: 'a.js' }, _hasShrinkwrap: true, ...needs },
      {
        'a.js':
          "const { serve, version } = require('@test/tiny-mcp'); serve('wrapped', () => ({ version }));",
        'npm-shrinkwrap.json': JSON.stringify({ lockfileVersion: 3, packages }),
      },
    );

    await box.mustPutSource('wrapped', { source: 'npm:@test/wrapped' });

    expect(await call(client, 'wrapped')).toEqual({ version: '1.0.0' });
    expect(registry.requests).not.toContain('outside.tgz');
  });

  it('says that a name is not in the registry', async () => {
    const { body } = await box.putSource('missing', { source: 'npm:@test/missing@1' });

    expect(body.error).toMatch(/Resolving @test\/missing@1 failed.*Not Found.*Check the name/s);
  });
});

describe('a TypeScript project', () => {
  const server = (answer: string) => `
    declare const require: (name: string) => any;
    enum Unit { Euro = 'EUR' }
    const total: number = ${answer};
    require('@test/tiny-mcp').serve('total', () => ({ total, unit: Unit.Euro }));`;
  const dependencies = { '@test/tiny-mcp': '^1' };
  const built = (answer: string) => ({
    'package.json': {
      main: 'dist/index.js',
      scripts: { build: 'tsc' },
      dependencies,
      devDependencies: { typescript: '5.9.3' },
    },
    'tsconfig.json': { compilerOptions: { outDir: 'dist', lib: ['es5'], skipLibCheck: true } },
    'yarn.lock': '',
    'src/index.ts': server(answer),
  });

  it("is built, and a change of its source shows tsc's errors without a download", async () => {
    const { body } = await putProject('billing', built('42'));
    expect(body.warnings).toEqual([expect.stringContaining('yarn.lock is not read')]);
    registry.requests.length = 0;

    const broken = await putProject('billing', built('"many"'));

    expect(broken.body.error).toMatch(/src\/index\.ts\(4,11\): error TS2322/);
    expect(registry.requests).toEqual([]);
    expect(await call(client, 'total')).toEqual({ total: 42, unit: 'EUR' });
  });

  it('runs with no build step, at the versions of its own lock but not from its addresses', async () => {
    const resolved = `http://${registry.host}/outside.tgz`;
    const packages = {
      '': { dependencies },
      'node_modules/@test/tiny-mcp': { version: '1.0.0', resolved },
    };
    const files = {
      'package.json': { scripts: { start: 'tsx server.ts' }, dependencies },
      'package-lock.json': { lockfileVersion: 3, packages },
      'data/label.txt': 'version ',
      'server.ts': server(
        "require('fs').readFileSync('data/label.txt') + require('@test/tiny-mcp').version",
      ),
    };

    expect((await putProject('plain', files, { prefix: 'plain_' })).body.error).toBeUndefined();

    expect(await call(client, 'plain_total')).toEqual({ total: 'version 1.0.0', unit: 'EUR' });
    expect(registry.requests).not.toContain('outside.tgz');
  });
});
