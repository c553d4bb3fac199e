import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { cpSync, mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { createInterface } from 'node:readline';
import { engines, scripts } from '../../package.json';

// The real scripts, in a checkout so small that installing and building it take no time.
const checkout = realpathSync(mkdtempSync(join(tmpdir(), 'check out-')));

const server = (version) => `
  process.on('SIGTERM', () => { console.log('terminated'); process.exit(0); });
  setTimeout(() => {}, 60_000);
  const home = process.env.MCP_BOX_HOME ?? 'left to .env';
  console.log(JSON.stringify({ version: ${version}, args: process.argv.slice(2), home }));
`;

function write(path, text) {
  mkdirSync(dirname(join(checkout, path)), { recursive: true });
  writeFileSync(join(checkout, path), text, { mode: 0o755 });
}

async function npmStart({ args = [], home = '', signal = 'SIGTERM', variables = {} } = {}) {
  const env = { ...process.env, ...variables, MCP_BOX_HOME: home };
  const npm = spawn('npm', ['start', '--silent', '--', ...args], { cwd: checkout, env });
  const lines = [];
  let setUp = '';
  npm.stderr.on('data', (text) => (setUp += text));
  createInterface(npm.stdout).on('line', (line) => {
    if (lines.push(line) === 1) npm.kill(signal);
  });
  // The pipes close only when the server has ended too.
  const [status] = await once(npm, 'close');
  return { ...JSON.parse(lines[0] ?? '{}'), lastLine: lines.at(-1), setUp, status };
}

beforeAll(() => {
  cpSync('scripts', join(checkout, 'scripts'), { recursive: true });
  write(
    'package.json',
    JSON.stringify({
      engines,
      scripts: { ...scripts, build: 'nest build' },
      devDependencies: { cli: 'file:cli' },
    }),
  );
  write('cli/package.json', JSON.stringify({ name: 'cli', bin: { nest: 'nest' } }));
  write('cli/nest', '#!/bin/sh\nmkdir -p dist && node --check src/main.js && cp src/main.js dist');
  write('nest-cli.json', '{}');
  write('tsconfig.json', '{}');
  write('src/main.js', server(1));
  execFileSync('npm', ['install', '--package-lock-only', '--offline'], { cwd: checkout });
});

afterEach(() => rmSync(join(checkout, '.env'), { force: true }));
afterAll(() => rmSync(checkout, { recursive: true }));

test('installs and builds once, and passes on arguments and SIGTERM', async () => {
  const first = await npmStart({ args: ['--host', 'a $b'] });
  expect(first.setUp).toMatch(/Installing npm packages.*Building/s);
  expect(first).toMatchObject({
    args: ['serve', '--host', 'a $b'],
    home: checkout,
    lastLine: 'terminated',
    status: 0,
  });
  expect((await npmStart()).setUp).not.toMatch(/npm packages|Building/);
});

test('builds changed sources, and never serves an old build instead', async () => {
  write('src/main.js', 'not JavaScript');
  expect(await npmStart()).toMatchObject({ lastLine: undefined, status: 1 });
  write('src/main.js', server(2));
  expect((await npmStart()).version).toBe(2);
});

test.each([
  ['/from/environment', 'MCP_BOX_HOME=/x', '/from/environment'],
  ['', '\uFEFFMCP_BOX_HOME=/x\r\n', 'left to .env'],
  ['', Buffer.from('\uFEFFexport MCP_BOX_HOME="/x"\r\n', 'utf16le'), 'left to .env'],
  ['', '#MCP_BOX_HOME=/x\nMCP_BOX_HOME=\n', undefined],
])('chooses the home from %j and a .env of %j', async (home, envFile, expected) => {
  write('.env', envFile);
  expect((await npmStart({ home })).home).toBe(expected ?? checkout);
});

test('leaves no server behind when npm is killed', async () => {
  expect((await npmStart({ signal: 'SIGKILL' })).lastLine).toBe('terminated');
});

test('names a Node that cannot require() ES modules, and starts nothing', async () => {
  const variables = { NODE_OPTIONS: '--no-experimental-require-module' };
  const { setUp, ...rest } = await npmStart({ variables });
  expect(setUp).toContain(`needs Node ${engines.node}, and this is Node ${process.versions.node}`);
  expect(rest).toEqual({ lastLine: undefined, status: 1 });
});
