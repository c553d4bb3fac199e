import { execFileSync } from 'node:child_process';
import * as fs from 'node:fs';
import { dirname, join } from 'node:path';
import { startBox, tempDirectory } from '../support/box';
import { call } from '../support/call';

const directory = tempDirectory();
const sshDir = join(directory, 'my [ssh] é');
const config = join(sshDir, 'config');
const managed = join(sshDir, 'config.d', 'mcp.conf');
const knownHosts = join(sshDir, 'known_hosts');
const env = {
  XDG_RUNTIME_DIR: directory,
  HOSTOPS_MCP_SSH_CONFIG_FILE: config,
  HOSTOPS_MCP_KNOWN_HOSTS_FILE: knownHosts,
  HOSTOPS_MCP_SECRET_DIR: sshDir,
};
let box: Awaited<ReturnType<typeof startBox>>;
let client: Awaited<ReturnType<typeof box.connect>>;

beforeAll(async () => {
  box = await startBox({ env });
  client = await box.connect('http-2026', { key: box.adminKey });
});
beforeEach(() => {
  fs.rmSync(sshDir, { recursive: true, force: true });
  fs.mkdirSync(sshDir);
});
afterAll(async () => {
  await box.stop();
  fs.rmSync(directory, { recursive: true });
});

const add = (alias: string, rest = {}, through = client) =>
  call(through, 'add_host', { alias, hostname: `${alias}.invalid`, ...rest });
const read = (path: string) => fs.readFileSync(path, 'latin1');
const mode = (path: string) => fs.statSync(path).mode & 0o777;
const resolved = (alias: string) => String(execFileSync('ssh', ['-GT', '-F', config, alias]));

function write(path: string, text: string) {
  fs.mkdirSync(dirname(path), { recursive: true });
  fs.writeFileSync(path, text, { encoding: 'latin1', mode: 0o600 });
}

it('starts from nothing, and adds the Include once', async () => {
  expect(await add('web', { user: 'me', port: 2222, proxy_jump: 'u@gate:2' })).toEqual({
    alias: 'web',
    config_file: managed,
    include_added: true,
    host: { alias: 'web', hostname: 'web.invalid', user: 'me', port: 2222, proxyjump: 'u@gate:2' },
  });
  expect([config, managed, dirname(managed)].map(mode)).toEqual([0o600, 0o600, 0o700]);
  expect(await add('db')).toMatchObject({ include_added: false });
  expect(await add('web')).toMatchObject({ include_added: false, host: { port: 22 } });
  expect(read(config).match(/Include/g)).toHaveLength(1);
  expect(read(managed).match(/^Host .*/gm)).toEqual(['Host db', 'Host web']);
});

it('keeps the bytes, the link, the mode and the meaning of a hand-written config', async () => {
  const text = '# caf\xe9\r\nUser everyone\r\nCompression yes\r\nHost old\r\n  Port 5';
  const real = join(sshDir, 'dotfiles', 'config');
  write(real, text);
  fs.chmodSync(real, 0o640);
  fs.symlinkSync(real, config);
  const before = ['old', 'unlisted'].map(resolved);

  await add('web', { user: 'me' });
  expect(await add('db')).toMatchObject({ host: { user: 'everyone' } });
  expect(read(real).replace(/^Include .*\r\n/, '')).toBe(text);
  expect([fs.readlinkSync(config), mode(real)]).toEqual([real, 0o640]);
  expect(['old', 'unlisted'].map(resolved)).toEqual(before);
});

it.each([
  ['everywhere', '', false],
  ['for one host only', 'Host old\n', true],
])('with an Include that applies %s', async (_, above, added) => {
  write(config, `${above}Include "${directory}/*/config.d/*.conf"\n`);
  expect(await add('web', { port: 7 })).toMatchObject({ include_added: added, host: { port: 7 } });
});

it.each([
  ['old', {}, /by hand.*config/],
  ['web', { extra: { ProxyCommand: 'true' } }, /cannot set "ProxyCommand"/],
  ['web', { extra: { Ciphers: 'rot13' } }, /rot13/],
  ['web', { port: 65536 }, /65535/],
  ['web', { proxy_jump: 'old' }, /loop/],
])('changes nothing when it refuses %s with %j', async (alias, rest, message) => {
  const text = 'Host old\r\n  ProxyJump web';
  write(config, text);
  await expect(add(alias, rest)).rejects.toThrow(message);
  expect([read(config), fs.existsSync(managed)]).toEqual([text, false]);
});

it('rolls back a host whose values an earlier line overrides', async () => {
  await add('web');
  write(config, `User first\n${read(config)}`);
  const before = [config, managed].map(read);
  await expect(add('web', { user: 'me' })).rejects.toThrow(/user first/);
  expect([config, managed].map(read)).toEqual(before);
});

it('reports a config that ssh cannot read', async () => {
  write(config, 'Nonsense yes\n');
  await expect(add('web')).rejects.toThrow(/nonsense/i);
  expect([read(config), fs.existsSync(managed)]).toEqual(['Nonsense yes\n', false]);
});

it('keeps what others wrote in the managed file', async () => {
  const text = '# theirs\n\nHost a\n    Port 1\n\n# caf\xe9\nHost b c\n\tLocalForward 1 x:2\n';
  write(managed, text);
  await add('web');
  await call(client, 'remove_host', { alias: 'web' });
  expect(read(managed)).toBe(text);
  await call(client, 'remove_host', { alias: 'a' });
  await call(client, 'remove_host', { alias: 'b' });
  expect(read(managed)).toBe('# theirs\n\n# caf\xe9\nHost c\n\tLocalForward 1 x:2\n');
});

it('loses no host when two processes add at once', async () => {
  const other = await box.connect('stdio');
  const aliases = Array.from({ length: 8 }, (_, index) => `h${index}`);
  const added = await Promise.all(aliases.map((name, i) => add(name, {}, i % 2 ? other : client)));
  expect(added.filter((result) => result.include_added)).toHaveLength(1);
  const names = read(managed).match(/(?<=^Host ).*/gm);
  expect(names?.sort()).toEqual(aliases);
});

it.each([
  [{}, 1, false],
  [{ forget_known: false, drop_secret: true }, 0, true],
])('removes a host with %j', async (options, removed, dropped) => {
  await add('web', { port: 2222 });
  write(knownHosts, 'web.invalid t K\n[web.invalid]:2222 t K\n');
  write(join(sshDir, 'web.secret'), 'word');
  expect(await call(client, 'remove_host', { alias: 'web', ...options })).toEqual({
    alias: 'web',
    known_hosts_removed: removed,
    secret_removed: dropped,
  });
  expect(read(knownHosts)).toBe(`web.invalid t K\n${removed ? '' : '[web.invalid]:2222 t K\n'}`);
  expect(fs.existsSync(join(sshDir, 'web.secret'))).toBe(!dropped);
  await expect(call(client, 'remove_host', { alias: 'web' })).rejects.toThrow(/not in .*mcp.conf/);
});

it('forgets a hostname that is no alias, with or without a port', async () => {
  write(config, '');
  write(knownHosts, 'web t K\n[web]:2222 t K\n[web]:2222 u L\n[::1]:5 t K\n');
  expect(await call(client, 'forget_host', { target: 'web:2222' })).toEqual({
    target: 'web',
    known_hosts_file: knownHosts,
    removed: 2,
  });
  expect(await call(client, 'forget_host', { target: '[::1]:5' })).toMatchObject({ removed: 1 });
  expect(read(knownHosts)).toBe('web t K\n');
});

it.each(['forget_host', 'trust_host'])('%s takes no option as its target', async (tool) => {
  await expect(call(client, tool, { target: '-v' })).rejects.toThrow('target cannot be "-v"');
});
