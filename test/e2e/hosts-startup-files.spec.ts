import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { useHosts } from '../support/host-session';
import { describeWithHosts } from '../support/ssh-hosts';

const READS_TWICE = 'read -r answer; read -r more; echo "$answer$more" >>/tmp/heard';

describeWithHosts('start-up files that read their input', () => {
  const session = useHosts();
  const { run } = session;
  const install = (file: string, text: string) =>
    session.hosts.exec(
      `mkdir -p $(dirname /home/${file}); cat >/home/${file}`,
      Buffer.from(`${text}\n`),
    );

  beforeAll(async () => {
    await session.hosts.exec('install -m 666 /dev/null /tmp/heard');
    for (const user of ['sudoer', 'jump']) await install(`${user}/.bashrc`, READS_TWICE);
    await install('strict/.bashrc', 'head -n 1 >>/tmp/heard');
    await install('zsh/.zshenv', READS_TWICE);
    await install('fish/.config/fish/config.fish', 'head -n 1 >>/tmp/heard');
    await install('tcsh/.tcshrc', 'head -n 1 >>/tmp/heard');
  });
  afterEach(async () => expect((await session.hosts.exec('cat /tmp/heard')).trim()).toBe(''));

  it.each([
    ['sudoer', false],
    ['sudoer', true],
    ['strict', false],
    ['zsh', false],
    ['fish', false],
    ['tcsh', false],
  ])('get neither command, password nor input, on %s with tty=%s', async (host, tty) => {
    const more = { tty, timeout: 20 };
    expect((await run(host, 'echo one\necho two', more)).stdout).toBe('one\ntwo\n');
    expect((await run(host, 'sudo cat', { ...more, stdin: 'a\nb\n' })).stdout).toBe('a\nb\n');
  });

  it('do not keep a command on a terminal from being ended', async () => {
    const result = await run('sudoer', 'echo up; sleep 60', { tty: true, timeout: 4 });
    expect(result).toMatchObject({ stdout: 'up\n', terminated: true });
  });

  it.each(['sudoer', 'zsh'])('leave files and detached jobs whole, on %s', async (host) => {
    const file = { host, path: '~/note', sudo: true };
    await session.call('write_file', { ...file, content: 'a\nb\n' });
    expect((await session.call('read_file', file)).content).toBe('a\nb\n');
    const { id } = await session.call('start', { host, command: 'sudo id -u', detach: true });
    expect((await session.call('get_job', { job_id: id, wait: 20 })).stdout).toBe('0\n');
  });

  it('leave a key and the probe on a jump host whole', async () => {
    const identity = join(session.hosts.sshDir, 'second');
    execFileSync('ssh-keygen', ['-qt', 'ed25519', '-N', '', '-C', "it's mine!", '-f', identity]);
    const { detail } = await session.call('copy_id', { alias: 'jump', identity });
    expect(detail).toBe('The key was installed.');
    expect(await session.hosts.exec('cat /home/jump/.ssh/authorized_keys')).toMatch(
      / it's mine!\n$/,
    );
    const { result } = await session.call('check_hosts', { aliases: ['behind'] });
    expect(result[0].status).toBe('available');
  });

  it('are not mistaken for ones that are merely slow', async () => {
    await run('nopasswd', "echo 'sleep 3.5' >.bashrc");
    expect((await run('nopasswd', 'pwd', { cwd: '/etc' })).stdout).toBe('/etc\n');
  });

  it('to its end let a command run, and have the rest refused', async () => {
    await run('direct', 'true');
    await install('direct/.bashrc', 'cat >>/tmp/heard');
    expect((await run('direct', 'echo one\necho two', { timeout: 20 })).stdout).toBe('one\ntwo\n');
    await expect(run('direct', 'cat', { stdin: 'a' })).rejects.toThrow(/start-up.*Nothing was run/);
  });
});
