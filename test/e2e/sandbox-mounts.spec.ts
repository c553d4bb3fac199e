import { spawnSync } from 'node:child_process';
import { once } from 'node:events';
import * as fs from 'node:fs';
import { createServer } from 'node:net';
import { dirname, join } from 'node:path';
import { MAIN, tempDirectory, textOf, toolNames } from '../support/box';
import { startPython } from './sandbox-python';

const root = tempDirectory();
const at = (path: string) => join(root, path);
let box, run;

const mount = (source: string, more = {}) => ({ source, target: '/mnt/files', ...more });
const setMounts = (...mounts: unknown[]) => box.api('PUT', '/tools/python/policy', { mounts });

beforeAll(async () => {
  for (const name of ['in', 'out', 'user/.ssh/keys', 'dotfiles', 'programs', 'run'])
    fs.mkdirSync(at(name), { recursive: true });
  for (const name of ['in', 'out']) fs.chmodSync(at(name), 0o777);
  fs.writeFileSync(at('in/a.txt'), 'hello');
  fs.writeFileSync(at('dotfiles/config'), '');
  fs.symlinkSync(at('dotfiles/config'), at('user/.ssh/config'));
  fs.symlinkSync(at('user/.ssh'), at('to-ssh'));
  fs.symlinkSync(at('user'), at('in/to-user'));
  // With another HOME, a shim would not find its Python.
  const python = spawnSync('python3', ['-c', 'import sys; print(sys.executable, end="")']).stdout;
  ({ box, run } = await startPython({
    HOME: at('user'),
    XDG_RUNTIME_DIR: at('run'),
    MCP_BOX_PYTHON: python.toString(),
    PATH: `${process.env.PATH}:${at('programs')}`,
  }));
});

afterAll(async () => {
  await box.stop();
  fs.rmSync(root, { recursive: true });
});

describe('with a read-only and a writable mount', () => {
  beforeAll(() => {
    const mounts = `mounts=${at('in')}:/mnt/in,${at('out')}/:/srv/a/out/:rw`;
    const url = `http://127.0.0.1:${box.adminPort}`;
    const args = [MAIN, 'policy', 'python', mounts, '--url', url];
    const env = { ...box.env, MCP_BOX_KEY: box.adminKey };
    expect(spawnSync(process.execPath, args, { env, encoding: 'utf8' })).toMatchObject({
      status: 0,
    });
  });

  it('reads the one and writes the other', async () => {
    await run('open("/srv/a/out/b.txt", "w").write(open("/mnt/in/a.txt").read())');
    expect(fs.readFileSync(at('out/b.txt'), 'utf8')).toBe('hello');
    await expect(run('open("/mnt/in/b.txt", "w")')).rejects.toThrow('Read-only');
  });

  it('gets no further by links, parents or descriptors', async () => {
    const found = await run(`
      import glob
      paths = ["/mnt/in/to-user/.ssh", "/mnt/in/../user", *glob.glob("/proc/[0-9]*/fd/*")]
      result = list(filter(os.path.isdir, paths))
    `);
    expect(found).toEqual([]);
  });

  it("cannot use a host's Unix socket in them", async () => {
    let connections = 0;
    const server = createServer(() => connections++);
    await once(server.listen({ path: at('in/socket'), writableAll: true }), 'listening');
    const attempt = (code: string) => run(`import socket; ${code}`);
    try {
      await expect(
        attempt('socket.socket(socket.AF_UNIX).connect("/mnt/in/socket")'),
      ).rejects.toThrow(/PermissionError[^]*with mounts cannot open Unix sockets/);
      await expect(attempt('socket.socketpair(type=socket.SOCK_DGRAM)')).rejects.toThrow(
        'PermissionError',
      );
      await expect(
        attempt('a, b = socket.socketpair(); b.close(); a.connect("/mnt/in/socket")'),
      ).rejects.toThrow('already connected');
      expect(connections).toBe(0);
    } finally {
      server.close();
    }
  });

  it('runs calls side by side', async () => {
    const meet = (own: string, other: string) =>
      run(`
        open("/srv/a/out/${own}", "w").close()
        while not os.path.exists("/srv/a/out/${other}"): time.sleep(0.01)
        result = "met"
      `);
    expect(await Promise.all([meet('one', 'two'), meet('two', 'one')])).toEqual(['met', 'met']);
  });

  it('is hidden from a caller with no key', async () => {
    expect(await toolNames(await box.connect())).not.toContain('python');
  });

  it('keeps them in a backup', () => {
    const { stdout } = spawnSync(process.execPath, [MAIN, 'export', '-'], { env: box.env });
    expect(stdout.toString()).toContain(
      JSON.stringify(mount(at('in'), { target: '/mnt/in', writable: false })),
    );
  });
});

it.each<[string, () => string, RegExp]>([
  ["the Box's home", () => box.home, /its own files/],
  ['a directory in it', () => join(box.home, 'config'), /its own files/],
  ['a directory above it', () => dirname(box.home), /its own files/],
  ['the cache', () => box.env.MCP_BOX_CACHE_DIR, /its own files/],
  ['the place of its SSH connections', () => at('run'), /its own files/],
  ['the checkout', () => __dirname, /its own files/],
  ['~/.ssh', () => at('user/.ssh'), /SSH files/],
  ['a directory in ~/.ssh', () => at('user/.ssh/keys'), /SSH files/],
  ['~', () => at('user'), /SSH files/],
  ['a link to ~/.ssh', () => at('to-ssh'), /leads to .*\.ssh, which overlaps/],
  ['what a link in ~/.ssh leads to', () => at('dotfiles'), /SSH files/],
  ['/proc', () => '/proc/sys', /belongs to the kernel/],
  ['/dev', () => '/dev/shm', /belongs to the kernel/],
  ['a file', () => at('in/a.txt'), /not a directory/],
  ['what is not there', () => at('absent'), /does not exist/],
  ['a relative path', () => 'in', /an absolute path/],
])('refuses %s as a source', async (_, source, reason) => {
  expect(await setMounts(mount(source()))).toMatchObject({
    status: 422,
    body: { error: expect.stringMatching(reason) },
  });
});

it('shows programs that the server runs only read-only', async () => {
  expect((await setMounts(mount(at('programs')))).status).toBe(200);
  const { body } = await setMounts(mount(at('programs'), { writable: true }));
  expect(body.error).toContain('Mount it read-only');
});

it.each([
  ...['/', '/proc/1', '/usr/lib/x', '/box/guest', '/data/x', '/tmp', '/etc/'].map((target) => [
    [{ target }],
    "overlaps the sandbox's own",
  ]),
  [[{ target: '/mnt/../usr' }], 'an absolute path'],
  [[{ target: '/mnt/a\0--bind' }], 'an absolute path'],
  [[{ target: '/mnt/a' }, { target: '/mnt/a/b' }], 'the targets /mnt/a and /mnt/a/b overlap'],
  [[{ writeable: true }], 'expected a list'],
] as [object[], string][])('refuses %j', async (changes, reason) => {
  const { body } = await setMounts(...changes.map((change) => mount(at('in'), change)));
  expect(body.error).toContain(reason);
});

it('refuses a source that comes with the code', async () => {
  const policy = encodeURIComponent(JSON.stringify({ mounts: [mount(box.home)] }));
  const { body } = await box.api('PUT', `/tools/new?policy=${policy}`, '@mcp.tool\ndef a(): pass');
  expect(body.error).toContain('its own files');
});

it('looks at the source again for each worker', async () => {
  fs.symlinkSync(at('in'), at('current'));
  await setMounts(mount(at('current')));
  expect(await run('result = open("/mnt/files/a.txt").read()')).toBe('hello');

  fs.rmSync(at('current'));
  fs.symlinkSync(at('user/.ssh'), at('current'));
  await expect(run('os._exit(0)')).rejects.toThrow('exited');
  const client = await box.connect('http-session', { key: box.adminKey });
  const result = await client.callTool({ name: 'python', arguments: { code: '' } });
  expect(textOf(result)).toMatch(/Cannot mount .*current .*SSH files/);
});
