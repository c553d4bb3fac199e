import { cpSync, existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { version } from '../../package.json';
import { refusal, useCommands } from '../cli/run';
import { run as runIn } from '../package/commands';
import { type Box, startBox } from '../support/box';

const ROOT = resolve(__dirname, '..', '..');

let box: Box;
let printed: string[];
const { cwd, run, ok, write } = useCommands(() => box);

/** A failure's report is on the standard output. */
const execute = (command: string, ...args: string[]) =>
  runIn(cwd, command, ...args).catch(({ message, stdout }) => {
    throw new Error(`${message}\n${stdout}`);
  });
const python = (...args: string[]) => execute('.venv/bin/python', ...args);

beforeAll(async () => {
  box = await startBox();
  const lines = (await ok(['init', 'say-hello'])).split('\n');
  printed = lines.filter((line) => line.startsWith('  ')).map((line) => line.trim());
  for (const line of printed.slice(0, 2)) await execute('sh', '-c', line);
  cpSync(__dirname, cwd, { recursive: true });
});
afterAll(() => box.stop());

describe('mcp-box init', () => {
  it('prints commands that test, add and call the new tool', async () => {
    const [test, add, call] = printed.slice(2);
    expect(await execute('sh', '-c', test!)).toContain('2 passed');
    await ok(add!.split(' ').slice(1));
    expect(await ok(call!.split(' ').slice(1))).toBe('Hello, Ada.\n');
  });

  it.each(['mine.py', 'test_mine.py'])('writes nothing where %s exists', async (file) => {
    const name = `mine${file.length}`;
    const existing = file.replace('mine', name);
    write(existing, 'kept');
    expect(await run(['init', name])).toMatchObject(refusal(1, `${existing} already exists`));
    expect(readFileSync(join(cwd, existing), 'utf8')).toBe('kept');
    const files = [`${name}.py`, `test_${name}.py`];
    expect(files.filter((each) => existsSync(join(cwd, each)))).toEqual([existing]);
  });

  it.each([
    ['../up', 'starting with a letter'],
    ['calendar', 'its own use for "calendar"'],
    ['pytest', 'its own use for "pytest"'],
  ])('refuses the name %s', async (name, reason) => {
    expect(await run(['init', name])).toMatchObject(refusal(2, reason));
  });
});

describe('the installed package', () => {
  const typed = ['typed_tool.py', 'say_hello.py', 'test_say_hello.py'];

  it("has the server's version, and one top-level name", async () => {
    const script = `from importlib.metadata import distribution
found = distribution("mcp-box")
print(found.version, *{file.parts[0] for file in found.files if "dist-info" not in str(file)})`;
    expect(await python('-c', script)).toBe(`${version} mcp_box\n`);
  });

  it('lets a tool file run as a script', async () => {
    expect(await python('typed_tool.py')).toBe('3 4\n');
  });

  it('passes the tests of mcp_box.testing', async () => {
    expect(await python('-m', 'pytest', '-W', 'error', 'test_testing.py', 'test_files.py')).toMatch(
      /\d+ passed/,
    );
  });

  it('gives a tool file types that pass mypy --strict', async () => {
    const cache = join(ROOT, '.mypy_cache', 'installed');
    const options = ['--strict', '--python-executable=.venv/bin/python', `--cache-dir=${cache}`];
    const report = await execute(join(ROOT, '.venv/bin/mypy'), ...options, ...typed);
    expect(report).toContain('no issues found in 3 source files');
  });

  it('gives a tool file types that pass strict pyright', async () => {
    const config = { typeCheckingMode: 'strict', reportUnnecessaryTypeIgnoreComment: true };
    writeFileSync(join(cwd, 'pyrightconfig.json'), JSON.stringify(config));
    const pyright = [require.resolve('pyright/index.js'), '--pythonpath', '.venv/bin/python'];
    expect(await execute(process.execPath, ...pyright, ...typed)).toContain('0 errors');
  });
});
