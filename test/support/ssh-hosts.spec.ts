import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, readFileSync } from 'node:fs';
import { connect } from 'node:net';
import { join } from 'node:path';
import { eventually } from './eventually';
import { describeWithHosts, type Hosts, startHosts } from './ssh-hosts';

describeWithHosts('the test hosts', () => {
  let hosts: Hosts;
  beforeAll(async () => (hosts = await startHosts()));
  afterAll(() => hosts.stop());

  function ssh(args: string[], input = '') {
    const options = ['-F', hosts.configFile, '-oBatchMode=yes'];
    const { stdout, stderr } = spawnSync('ssh', [...options, ...args], { input, encoding: 'utf8' });
    return (stdout + stderr).trim();
  }
  const secretOf = (alias: string) => readFileSync(join(hosts.sshDir, `${alias}.secret`), 'utf8');

  it.each([
    ['direct', 'whoami', /^direct$/],
    ['behind', 'whoami', /^behind$/],
    ['keyless', 'whoami', /Permission denied \(publickey,password\)/],
    ['sudoer', 'sudo -n whoami', /a password is required/],
    ['nopasswd', 'sudo -n whoami', /^root$/],
    ['requiretty', 'sudo -n whoami', /must have a tty/],
    ['doas', 'doas whoami', /^root$/],
  ])('%s answers `%s` with %s', (alias, command, expected) => {
    expect(ssh([alias, command])).toMatch(expected);
  });

  it.each(['dash', 'zsh', 'fish', 'tcsh'])('%s has that shell, and sudo by its secret', (alias) => {
    const command = `printenv SHELL; sudo -S -p '' whoami`;
    expect(ssh([alias, command], secretOf(alias))).toBe(`/bin/${alias}\nroot`);
  });

  it('keeps a sudo ticket for sudoer, and none for strict', () => {
    const command = `sudo -S -p '' -v; sudo -n whoami; true`;
    expect(ssh(['sudoer', command], secretOf('sudoer'))).toBe('root');
    expect(ssh(['strict', command], secretOf('strict'))).toMatch(/a password is required/);
  });

  it('gives terminals', () => {
    expect(ssh(['-tt', 'nopasswd', 'sudo tty'])).toMatch(/^\/dev\/pts\/\d/);
  });

  it('logs logins and wrong passwords', async () => {
    const before = (await hosts.authLog()).length;
    ssh(['sudoer', 'sudo -S true'], 'wrong\n');
    const log = (await hosts.authLog()).slice(before);
    expect(log.match(/Accepted publickey for sudoer/g)).toHaveLength(1);
    expect(log).toContain('1 incorrect password attempt');
  });

  it("shares no files with this machine's accounts", async () => {
    await hosts.exec(`test ! -e ${hosts.sshDir} && touch {/etc,/home,/root,/run,/tmp}/$$.mark`);
    const marks = (await hosts.exec('ls {/etc,/home,/root,/run,/tmp}/*.mark')).trim().split('\n');
    expect(marks).toHaveLength(5);
    expect(marks.filter((path) => existsSync(path))).toEqual([]);
  });

  it('starts another sshd, whose key is unknown and can change', async () => {
    const other = await hosts.startAnother();
    const login = ['-p', String(other.port), 'direct', 'whoami'];
    expect(ssh(login)).toMatch(/Host key verification failed/);
    expect(ssh(['-oStrictHostKeyChecking=accept-new', ...login])).toMatch(/^direct/);
    await other.restart();
    expect(ssh(login)).toBe('direct');
    await other.restart({ newHostKey: true });
    expect(ssh(login)).toMatch(/IDENTIFICATION HAS CHANGED/);

    const connection = connect(other.port, '127.0.0.1');
    await once(connection, 'data');
    await Promise.all([once(connection, 'close'), other.stop()]);
    expect(ssh(login)).toMatch(/Connection refused/);
  });

  it('leaves nothing behind when its owner is killed', async () => {
    const script = `require('./ssh-hosts/hosts.ts').startHosts().then(({ port, sshDir }) =>
      console.log(JSON.stringify({ port, sshDir })))`;
    const owner = spawn(process.execPath, ['-r', 'tsx/cjs', '-e', script], { cwd: __dirname });
    const { port, sshDir } = JSON.parse((await once(owner.stdout, 'data'))[0]);
    const connection = connect(port, '127.0.0.1');
    await once(connection, 'data');
    expect(existsSync(sshDir)).toBe(true);

    owner.kill('SIGKILL');
    await once(connection, 'close');
    await eventually(() => expect(existsSync(sshDir)).toBe(false));
  });
});
