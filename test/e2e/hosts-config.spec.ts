import { mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { call } from '../support/call';
import { useHosts } from '../support/host-session';
import { describeWithHosts } from '../support/ssh-hosts';

describeWithHosts('the SSH config', () => {
  const session = useHosts();
  let original, defaults;

  function write(name, text) {
    const file = join(session.hosts.sshDir, name);
    mkdirSync(dirname(file), { recursive: true });
    writeFileSync(file, text, { mode: 0o600 });
  }
  const get = (alias) => session.call('get_host', { alias });
  const list = () => session.call('list_hosts');
  const aliases = async () => (await list()).hosts.map(({ alias }) => alias);

  beforeAll(() => {
    original = readFileSync(session.hosts.configFile, 'utf8');
    defaults = `\nHost *\nHostName 127.0.0.1\nPort ${session.hosts.port}\n${original.slice(original.indexOf('Host *'))}`;
  });

  it('shows a host as ssh resolves it', async () => {
    expect(await get('behind')).toEqual({
      alias: 'behind',
      hostname: 'behind.invalid',
      user: 'behind',
      port: session.hosts.port,
      proxyjump: 'jump',
    });
    await expect(get('nowhere')).rejects.toThrow(/"nowhere".*list_hosts.*add_host/);
  });

  it('lists aliases in file order, through Includes, without patterns', async () => {
    write('a.conf', 'host=a\r\n');
    write('b.conf', 'Host "b" # not-an-alias\n');
    write('my dir/a#b.conf', 'Host spaced\n');
    const includes = 'Include a.conf b.conf\nInclude "my dir/a#b.conf"\n';
    write('config', `${includes}Host one two a\nHost * !bastion web-?${defaults}`);
    expect(await aliases()).toEqual(['a', 'b', 'spaced', 'one', 'two']);
  });

  it('sees each edit on the next call', async () => {
    write('config', `Include conf.d/*${defaults}`);
    await expect(get('web')).rejects.toThrow('Unknown host');
    for (const user of ['anna', 'bert']) {
      write('conf.d/web', `Host web\nUser ${user}\n`);
      expect(await get('web')).toMatchObject({ user });
    }
    rmSync(join(session.hosts.sshDir, 'conf.d'), { recursive: true });
    expect(await aliases()).toEqual([]);
  });

  it('has no hosts while the config is missing', async () => {
    rmSync(session.hosts.configFile);
    expect(await aliases()).toEqual([]);
  });

  it("passes on ssh's complaint about a broken config", async () => {
    write('config', `Host web\nHostNmae x${defaults}`);
    await expect(list()).rejects.toThrow(/line 2: Bad configuration option: hostnmae/);
  });

  it('names no other host in that complaint to a key that is limited to some', async () => {
    write('config', `Host payroll web\nHostNmae x${defaults}`);
    const terms = { name: 'web', scopes: ['hosts:read'], tools: ['*'], hosts: ['web'] };
    const { key } = await session.box.must('POST', '/keys', terms);
    const limited = await session.box.connect('http-session', { key });
    await expect(call(limited, 'list_hosts')).rejects.toThrow('rejects its config for "web"');
  });

  it('names the aliases that it has to leave out', async () => {
    write('config', `Host web\nHost a\nProxyJump b\nHost b\nProxyJump a${defaults}`);
    expect(await list()).toMatchObject({
      hosts: [{ alias: 'web' }],
      skipped: ['a', 'b'].map((alias) => ({ alias, reason: expect.stringContaining('loop') })),
    });
  });

  it.each([
    ['at the top', 'UseKeychain yes\n', ''],
    ['in the block of another host', 'Host mac\n  usekeychain=yes\n', ''],
    ['in an included file', 'Include mac.conf\n', ''],
    [
      "beside the user's own IgnoreUnknown",
      'IgnoreUnknown Foo*,Bar\nFooBar 1\n',
      'UseKeychain yes\n',
    ],
  ])('works with UseKeychain %s, on every hop', async (_, before, after) => {
    const { configFile, port } = session.hosts;
    write('mac.conf', 'Host *\n  AddKeysToAgent no\n  UseKeychain yes\n');
    const proxied = `Host proxied\nUser direct\nHostName 127.0.0.1\nPort ${port}\nProxyCommand ssh -F ${configFile} -W %h:%p jump\n`;
    write('config', before + proxied + original + after);
    expect((await session.run('behind', 'id -un')).stdout).toBe('behind\n');
    expect((await session.run('proxied', 'id -un')).stdout).toBe('direct\n');
  });

  it('still names a misspelt option beside UseKeychain', async () => {
    write('config', `UseKeychain yes\nHost web\nHostNmae x${defaults}`);
    await expect(list()).rejects.toThrow(/hostnmae.*terminating, 1 bad/s);
  });

  it('uses the known_hosts of the setting on every hop', async () => {
    write('config', `UserKnownHostsFile /dev/null\n${original}`);
    const { result } = await session.call('check_hosts', { aliases: ['behind'], deep: true });
    expect(result).toEqual([{ alias: 'behind', status: 'available', detail: '' }]);
  });
});
