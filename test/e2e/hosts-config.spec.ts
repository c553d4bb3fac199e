import { mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { startBox } from '../support/box';
import { call } from '../support/call';
import { describeWithHosts, startHosts } from '../support/ssh-hosts';

describeWithHosts('the SSH config', () => {
  let hosts, box, client, original, defaults;

  function write(name, text) {
    const file = join(hosts.sshDir, name);
    mkdirSync(dirname(file), { recursive: true });
    writeFileSync(file, text, { mode: 0o600 });
  }
  const get = (alias) => call(client, 'get_host', { alias });
  const list = () => call(client, 'list_hosts');
  const aliases = async () => (await list()).hosts.map(({ alias }) => alias);

  beforeAll(async () => {
    hosts = await startHosts();
    original = readFileSync(hosts.configFile, 'utf8');
    defaults = `\nHost *\nHostName 127.0.0.1\nPort ${hosts.port}\n${original.slice(original.indexOf('Host *'))}`;
    box = await startBox({ env: hosts.env });
    client = await box.connect('http-session', { key: box.adminKey });
  });
  afterAll(async () => {
    await box.stop();
    await hosts.stop();
  });

  it('shows a host as ssh resolves it', async () => {
    expect(await get('behind')).toEqual({
      alias: 'behind',
      hostname: 'behind.invalid',
      user: 'behind',
      port: hosts.port,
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
    rmSync(join(hosts.sshDir, 'conf.d'), { recursive: true });
    expect(await aliases()).toEqual([]);
  });

  it('has no hosts while the config is missing', async () => {
    rmSync(hosts.configFile);
    expect(await aliases()).toEqual([]);
  });

  it("passes on ssh's complaint about a broken config", async () => {
    write('config', `Host web\nHostNmae x${defaults}`);
    await expect(list()).rejects.toThrow(/line 2: Bad configuration option: hostnmae/);
  });

  it('names the aliases that it has to leave out', async () => {
    write('config', `Host web\nHost a\nProxyJump b\nHost b\nProxyJump a${defaults}`);
    expect(await list()).toMatchObject({
      hosts: [{ alias: 'web' }],
      skipped: ['a', 'b'].map((alias) => ({ alias, reason: expect.stringContaining('circle') })),
    });
  });

  it('uses the known_hosts of the setting on every hop', async () => {
    write('config', `UserKnownHostsFile /dev/null\n${original}`);
    const { result } = await call(client, 'check_hosts', { aliases: ['behind'], deep: true });
    expect(result).toEqual([{ alias: 'behind', status: 'available', detail: '' }]);
  });
});
