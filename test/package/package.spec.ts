import { execFile } from 'node:child_process';
import {
  cpSync,
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  rmSync,
  writeFileSync,
} from 'node:fs';
import { dirname, join, relative, resolve } from 'node:path';
import { promisify } from 'node:util';
import { packages } from '../../package-lock.json';
import { type Box, startBox, tempDirectory, textOf } from '../support/box';
import { startPostgres } from '../support/postgres';
import { commitAll, npm, run } from './commands';

const ROOT = resolve(__dirname, '..', '..');
const LEFT_LYING_AROUND = [
  '.env',
  'config/admin.key',
  'data/notes.txt',
  'logs/mcpbox.log',
  'examples/__pycache__/qr_code.pyc',
];
const SHIPPED =
  /^(package\.json|(README|CHANGELOG|CONTRIBUTING)\.md|\.env\.example|(deploy|dist|docs|examples|migrations|python)\/[^.].*)$/;
const FOR_DEVELOPMENT = /\.(map|ts|pyc|spec\.js)$/;
const WHO_AM_I = `
import os

@mcp.tool
def who_am_i(greeting: str) -> str:
    return f"{greeting}, {os.getuid()}"
`;
const BILLING = `
from mcp_box import mcp
from rates import VAT

@mcp.tool
def vat() -> int:
    return VAT
`;

// An install from git takes minutes, as it fetches the development packages and builds.
const FROM_GIT = Boolean(process.env.BOX_TEST_MATRIX);

const directory = tempDirectory();
const source = join(directory, 'source');
let postgres;

function filesIn(root: string) {
  return readdirSync(root, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map((entry) => relative(root, join(entry.parentPath, entry.name)))
    .filter((path) => !path.startsWith('node_modules/'));
}

/** npm works on a copy, since other specs are running from the checkout's own build. */
async function copyWorkingTree() {
  // An empty repository of its own applies .gitignore, also where the checkout came without one.
  const repository = join(directory, 'empty.git');
  await run(directory, 'git', 'init', '--bare', repository);
  const git = ['--git-dir', repository, '--work-tree', ROOT];
  const listed = await run(ROOT, 'git', ...git, 'ls-files', '-zo', '--exclude-standard');
  for (const path of listed.split('\0')) {
    if (path && existsSync(join(ROOT, path))) cpSync(join(ROOT, path), join(source, path));
  }
}

/** Packs a checkout that has been in use. Where its build is current, npm need not repeat it. */
async function pack() {
  cpSync(join(ROOT, 'dist'), join(source, 'dist'), { recursive: true });
  // npm would not bundle through a symlink. Hard links are quick, but need one file system.
  const modules = 'node_modules/* node_modules/.bin node_modules/.stamp';
  const copy = `mkdir "$0" && { cp -al ${modules} "$0" 2>/dev/null || cp -a ${modules} "$0"; }`;
  await run(ROOT, 'sh', '-c', copy, join(source, 'node_modules'));
  for (const path of LEFT_LYING_AROUND) {
    mkdirSync(dirname(join(source, path)), { recursive: true });
    writeFileSync(join(source, path), 'private');
  }
  const filename = (await npm(source, 'pack', '--silent')).trim();
  expect(await run(source, 'git', 'diff')).toBe('');
  return join(source, filename);
}

async function install(project: string, spec: string) {
  mkdirSync(join(directory, project));
  writeFileSync(join(directory, project, 'package.json'), '{}');
  await npm(join(directory, project), 'install', spec);
}

beforeAll(async () => {
  await copyWorkingTree();
  const url = await commitAll(source);
  const steps = await Promise.allSettled([
    FROM_GIT && install('git', url),
    pack().then((tarball) => install('tarball', tarball)),
    startPostgres().then((started) => (postgres = started)),
  ]);
  for (const step of steps) if (step.status === 'rejected') throw step.reason;
  rmSync(source, { recursive: true });
}, 600_000);

afterAll(async () => {
  await postgres?.stop();
  rmSync(directory, { recursive: true, force: true });
});

test('the tarball installs the locked versions, and fetches nothing', () => {
  const modules = join(directory, 'tarball', 'node_modules');
  const manifestAt = (path) => join(modules, 'mcp-box', path, 'package.json');
  // npm does not bundle what is only a peer, such as Express, which the server never loads.
  const bundled = Object.keys(packages).filter((path) => existsSync(manifestAt(path)));
  for (const name of Object.keys(packages[''].dependencies))
    expect(bundled).toContain(`node_modules/${name}`);
  for (const path of bundled) {
    const { version } = JSON.parse(readFileSync(manifestAt(path), 'utf8'));
    expect([path, version]).toEqual([path, packages[path].version]);
  }
  expect(readdirSync(modules).filter((name) => !name.startsWith('.'))).toEqual(['mcp-box']);
});

describe.each(FROM_GIT ? ['tarball', 'git'] : ['tarball'])('installed from %s', (project) => {
  const installed = join(directory, project, 'node_modules', 'mcp-box');
  const executable = join(directory, project, 'node_modules', '.bin', 'mcp-box');
  let box: Box | undefined;

  afterAll(() => box?.stop());

  test('holds the product, and nothing private or for development', () => {
    const files = filesIn(installed);
    expect(files.filter((path) => !SHIPPED.test(path) || FOR_DEVELOPMENT.test(path))).toEqual([]);
    for (const folder of ['deploy', 'migrations', 'examples', 'python']) {
      const expected = filesIn(join(ROOT, folder)).filter((path) => !FOR_DEVELOPMENT.test(path));
      expect(filesIn(join(installed, folder)).sort()).toEqual(expected.sort());
    }
  });

  test('keeps an upload in PostgreSQL, and calls it in the sandbox', async () => {
    const env = { DATABASE_URL: await postgres.createDatabase(), SANDBOX_MODE: 'bwrap' };
    box = await startBox({ executable, env });
    await box.mustAdd('whoAmI', WHO_AM_I);
    expect(existsSync(join(box.home, 'config', 'mcp-tool.json'))).toBe(false);

    await box.restart();
    const client = await box.connect();
    const result = await client.callTool({ name: 'who_am_i', arguments: { greeting: 'Hello' } });
    expect(textOf(result)).toBe('Hello, 65534');
  });

  test('serves a project, and a published server from each registry', async () => {
    const { home, env } = box!;
    const command = (...args: string[]) =>
      promisify(execFile)(executable, args, { cwd: home, env });
    const billing = join(directory, project, 'billing');
    mkdirSync(billing);
    writeFileSync(join(billing, 'rates.py'), 'VAT = 20');
    writeFileSync(join(billing, 'server.py'), BILLING);
    await command('add', billing);
    await command('add', 'pypi:mcp-server-calculator==0.2.1');
    await command('add', 'npm:@modelcontextprotocol/server-memory@2026.8.31');

    const client = await box!.connect('http-2026', { key: box!.adminKey });
    const call = async (name: string, args = {}) =>
      textOf(await client.callTool({ name, arguments: args }));
    expect(await call('vat')).toBe('20');
    expect(await call('calculate', { expression: '6 * 7' })).toBe('42');
    expect(JSON.parse(await call('read_graph'))).toEqual({ entities: [], relations: [] });
  }, 300_000);
});
