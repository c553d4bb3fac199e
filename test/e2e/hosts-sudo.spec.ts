import { execFileSync } from 'node:child_process';
import { chmodSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { eventually } from '../support/eventually';
import { useHosts } from '../support/host-session';
import { describeWithHosts } from '../support/ssh-hosts';

const EVERY_WAY = [
  'sudo id -u',
  'echo | sudo id -u | cat',
  "sh -c 'sudo id -u'",
  'echo -u | xargs sudo id',
  '/usr/bin/sudo id -u',
].join('\n');

describeWithHosts('sudo', () => {
  const session = useHosts();
  const { run } = session;
  const secretFile = (alias: string) => join(session.hosts.sshDir, `${alias}.secret`);
  afterEach(() => {
    writeFileSync(secretFile('sudoer'), session.hosts.password, { mode: 0o600 });
    chmodSync(secretFile('sudoer'), 0o600);
  });

  it.each([
    ['sudoer', false, true],
    ['strict', false, true],
    ['strict', true, true],
    ['requiretty', true, true],
    ['nopasswd', false, false],
    ['fish', false, true],
    ['tcsh', false, true],
  ])('works however it is called, on %s with tty=%s', async (host, tty, sudo_used) => {
    const result = await run(host, EVERY_WAY, { tty });
    // A sudo that prompts on the terminal ends that line itself.
    const stdout = expect.stringMatching(tty ? /^(0\n){4}\n?0\n$/ : /^(0\n){5}$/);
    expect(result).toMatchObject({ stdout, stderr: '', exit_code: 0, sudo_used });
    expect(await session.hosts.exec('find /tmp /home /run -name ".mcp-box*"')).toBe('');
  });

  it.each([
    ['sudoer', false],
    ['nopasswd', false],
    ['requiretty', true],
  ])('gives the command exactly its input, on %s', async (host, tty) => {
    expect((await run(host, 'sudo cat', { stdin: 'one\ntwo', tty })).stdout).toBe('one\ntwo');
  });

  it('is found by sudo=true where the text does not show it, and left alone by false', async () => {
    expect((await run('sudoer', 's=sudo; $s id -u', { sudo: true })).stdout).toBe('0\n');
    await expect(run('sudoer', 'sudo id', { sudo: 'false' })).rejects.toThrow('sudo=true');
  });

  it('keeps the password out of arguments, variables, files, output and logs', async () => {
    const { hosts, box } = session;
    const running = run('sudoer', 'sudo sleep 3');
    await eventually(async () => expect(await hosts.exec('ps -eo args')).toMatch(/^sleep 3/m));
    const remote = await hosts.exec(
      'ps -eww e; find /tmp /run -type f -path "*mcp-box*" -exec cat {} +',
    );
    const local = execFileSync('ps', ['-ww', '-o', 'args', '--ppid', String(box.pid)]).toString();
    await running;

    const shown = await run(
      'sudoer',
      'sudo true; p=$($SUDO_ASKPASS); printf "a%sb" "$p"; echo "$p" >&2',
    );
    expect(shown).toMatchObject({ stdout: 'a***b', stderr: '***\n' });
    const logs = box.output() + readFileSync(join(box.home, 'logs', 'mcpbox.log'), 'utf8');
    expect(local).toContain('ssh ');
    for (const text of [remote, local, logs]) expect(text).not.toContain(hosts.password);
  });

  it('spends one attempt on a wrong password, and runs nothing', async () => {
    writeFileSync(secretFile('sudoer'), 'wrong');
    const before = (await session.hosts.authLog()).length;
    const attempt = run('sudoer', 'touch ran; sudo id; sudo id');
    await expect(attempt).rejects.toThrow(/refused the password in .*sudoer\.secret/);
    const log = (await session.hosts.authLog()).slice(before);
    expect(log.match(/pam_unix\(sudo:auth\): [a-z ]+/g)).toEqual([
      'pam_unix(sudo:auth): authentication failure',
    ]);
    expect((await run('sudoer', 'ls ran')).exit_code).toBe(2);
  });

  it('names the secret that is open to others, or missing', async () => {
    chmodSync(secretFile('sudoer'), 0o644);
    await expect(run('sudoer', 'sudo id')).rejects.toThrow('chmod 600');
    rmSync(secretFile('sudoer'));
    for (const tty of [false, true]) {
      await expect(run('sudoer', 'sudo id', { tty })).rejects.toThrow(secretFile('sudoer'));
    }
  });

  it('ends the input of a sudo that has a terminal', async () => {
    expect((await run('requiretty', 'sudo cat; cat; echo end', { tty: true })).stdout).toBe(
      'end\n',
    );
  });

  it('keeps the output that came before a sudo that lacked its password', async () => {
    await expect(run('sudoer', 'echo step one; s=sudo; $s id')).rejects.toThrow('step one');
  });

  it('serves a sudo that is left in the background', async () => {
    await run('sudoer', "nohup sh -c 'sleep 1; sudo touch /etc/late' >/dev/null 2>&1 &");
    await eventually(() => session.hosts.exec('ls /etc/late'));
  });

  it("does not take a program's -S for sudo's own", async () => {
    const result = await run('requiretty', 'sudo -u root ls -S -d /', { tty: true });
    expect(result.stdout).toBe('/\n');
  });

  it('asks for a terminal where sudo requires one', async () => {
    await expect(run('requiretty', 'sudo id')).rejects.toThrow('tty=true');
  });

  it('sends doas nothing, and says so where it wants a password', async () => {
    expect(await run('doas', 'doas id -u')).toMatchObject({ stdout: '0\n', sudo_used: false });
    await session.hosts.exec("sed -i 's/ nopass//' /etc/doas.conf");
    await expect(run('doas', 'doas id -u')).rejects.toThrow('nopass rule');
  });
});
