import { chmodSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { readSettings } from '../../src/config/settings';
import { HostDirectory } from '../../src/hostops/ssh/host-directory.service';
import { Processes } from '../../src/hostops/ssh/processes.service';
import { SshClient } from '../../src/hostops/ssh/ssh-client.service';
import { explainSshFailure } from '../../src/hostops/ssh/ssh-failure';
import { describeWithHosts, startHosts } from '../support/ssh-hosts';

describeWithHosts('connections', () => {
  let hosts, ssh, original, environment;

  const configure = (lines) => {
    const web = `Host web\n${lines}\nUser direct\nHostName 127.0.0.1\nPort ${hosts.port}\n`;
    writeFileSync(hosts.configFile, web + original);
  };

  /** The client's port tells one connection from another. */
  async function connection(options = {}) {
    const args = [...(await ssh.arguments('web', options)), 'echo $SSH_CONNECTION'];
    const { code, stdout, stderr } = await ssh.run('ssh', args, { timeoutSeconds: 20 });
    if (code !== 0) throw new Error(explainSshFailure('web', stderr));
    return stdout;
  }

  beforeAll(async () => {
    hosts = await startHosts();
    original = readFileSync(hosts.configFile, 'utf8');
    environment = jest.replaceProperty(process, 'env', { ...process.env, ...hosts.env });
    const settings = readSettings(hosts.env);
    const processes = new Processes(settings);
    const directory = new HostDirectory(settings, processes);
    ssh = new SshClient(settings, directory, processes);
  });
  afterAll(async () => {
    environment.restore();
    await hosts.stop();
  });

  it('are reused until the alias gets another user, key or jump', async () => {
    const seen = new Set();
    const key = `IdentityFile ${join(hosts.sshDir, 'other')}`;
    for (const lines of ['User jump', '', key, 'ProxyJump jump', 'ProxyJump dash']) {
      configure(lines);
      const first = await connection();
      expect(await connection()).toBe(first);
      seen.add(first);
    }
    expect(seen.size).toBe(5);
  });

  it('are not reused for a fresh login, or after a disconnect', async () => {
    configure('');
    const first = await connection();
    expect(await connection({ fresh: true })).not.toBe(first);
    await ssh.disconnect('web');
    expect(await connection()).not.toBe(first);
  });

  it('point at the route when a jump refuses the login', async () => {
    configure('ProxyJump keyless');
    await expect(connection()).rejects.toThrow(/jump host.*check_hosts/);
  });

  it('are refused in a directory that others can enter', async () => {
    configure('');
    await connection();
    const directory = join(hosts.env.XDG_RUNTIME_DIR, 'mcp-box');
    chmodSync(directory, 0o755);
    await expect(connection()).rejects.toThrow('mode 0700');
    chmodSync(directory, 0o700);
  });
});
