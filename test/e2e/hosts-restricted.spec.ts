import { readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { eventually } from '../support/eventually';
import { useHosts } from '../support/host-session';
import { describeWithHosts } from '../support/ssh-hosts';

// Like many a switch, it repeats a command that it does not know, and exits with 0.
const SWITCH = `#!/bin/sh
echo "$2" >>/tmp/switch.log
case $2 in
  'show version') echo 'Switch OS 1.0' ;;
  reload) echo 'Not permitted' >&2; exit 255 ;;
  restart) until [ -e /tmp/go ]; do sleep 0.1; done; kill -s KILL $PPID ;;
  true) echo '% Unknown command' >&2; exit $(cat /tmp/status) ;;
  *) echo "% Invalid input: $2" ;;
esac
`;
const RESTRICTED = { sudoer: 'rbash', zsh: 'rzsh', jump: 'rmksh' };

describeWithHosts('hosts with no unrestricted shell', () => {
  const session = useHosts();
  const { run } = session;
  const setShell = (user: string, shell: string) =>
    session.hosts.exec(`sed -i '/^${user}:/s|[^:]*$|${shell}|' /etc/passwd`);

  beforeAll(async () => {
    await session.hosts.exec('cat >/etc/switch; chmod 755 /etc/switch', Buffer.from(SWITCH));
    await setShell('dash', '/etc/switch');
    for (const [user, shell] of Object.entries(RESTRICTED)) await setShell(user, `/bin/${shell}`);
  });

  it('sends a switch the command as it is, once, and says what is unavailable', async () => {
    expect(await run('dash', 'show version')).toMatchObject({
      stdout: 'Switch OS 1.0\n',
      stderr: '',
      exit_code: 0,
      notice: expect.stringMatching(/cwd.*read_file/),
    });
    expect(await run('dash', 'reload')).toMatchObject({
      stderr: 'Not permitted\n',
      exit_code: 255,
    });
    const [probe, ...commands] = (await session.hosts.exec('cat /tmp/switch.log')).split('\n');
    expect(probe).toMatch(/^[^;&|<>]{1,80}$/);
    expect(commands).toEqual(['show version', 'reload', '']);
  });

  it.each([1, 255])('finds a switch available that answers "true" with %i', async (status) => {
    await session.hosts.exec(`echo ${status} >/tmp/status; chmod 644 /tmp/status`);
    const { result } = await session.call('check_hosts', { aliases: ['dash'], deep: true });
    const detail = `The login works, but "true" exited with ${status}. % Unknown command`;
    expect(result).toEqual([{ alias: 'dash', status: 'available', detail }]);
  });

  it.each(['/usr/sbin/nologin', '/bin/false'])('finds a user of %s unavailable', async (shell) => {
    await setShell('fish', shell);
    const { result } = await session.call('check_hosts', { aliases: ['fish'], deep: true });
    expect(result).toMatchObject([
      { status: 'unavailable', detail: expect.stringContaining('exited with 1') },
    ]);
  });

  it("does not repeat a command that drops its connection, even with ssh's log lost", async () => {
    const restarts = () => session.hosts.exec('grep -c ^restart /tmp/switch.log');
    const outcome = run('dash', 'restart').catch(String);
    await eventually(async () => expect(await restarts()).toBe('1\n'));
    const directory = join(session.hosts.env.XDG_RUNTIME_DIR, 'mcp-box');
    const logs = readdirSync(directory).filter((name) => name.endsWith('.log'));
    expect(logs).toHaveLength(1);
    rmSync(join(directory, logs[0]));
    await session.hosts.exec('touch /tmp/go');
    expect(await outcome).toMatch(/connection/);
    expect(await restarts()).toBe('1\n');
  });

  it.each(Object.entries(RESTRICTED))('keeps %s inside %s', async (host) => {
    const result = await run(host, 'cat; ps -o comm= -p $PPID; cd /', { stdin: 'in\n' });
    expect(result.stdout).toMatch(/^in\nsshd/);
    expect(result.stderr).toContain('restricted');
  });

  it.each([
    ['run', { command: 'touch ran', cwd: '/tmp' }, 'cwd'],
    ['run', { command: 'touch ran; sudo id' }, 'sudo=false'],
    ['read_file', { path: '/etc/passwd' }, 'read_file'],
    ['write_file', { path: 'ran', content: '' }, 'write_file'],
    ['start', { command: 'touch ran', detach: true }, 'detached jobs'],
  ])('refuses %s with %j', async (tool, args, named) => {
    const attempt = session.call(tool, { host: 'sudoer', ...args });
    await expect(attempt).rejects.toThrow(new RegExp(`restricted.*${named}.*Nothing was run`));
    expect(await session.hosts.exec('find /home /tmp -name ran')).toBe('');
  });

  it('starts no shell to install a key, or to probe from a jump host', async () => {
    expect(await session.call('copy_id', { alias: 'jump' })).toMatchObject({ ok: false });
    const { result } = await session.call('check_hosts', { aliases: ['behind'] });
    expect(result[0]).toMatchObject({
      status: 'unknown',
      detail: expect.stringContaining('forward'),
    });
  });

  it('serves run_many and jobs', async () => {
    const many = await session.call('run_many', { hosts: ['dash'], command: 'show version' });
    expect(many.groups).toMatchObject([{ stdout: 'Switch OS 1.0\n', notice: expect.any(String) }]);
    const { id } = await session.call('start', { host: 'dash', command: 'show version' });
    expect((await session.call('get_job', { job_id: id, wait: 20 })).stdout).toBe(
      'Switch OS 1.0\n',
    );
  });

  it('does not claim to have ended a command', async () => {
    const result = await run('sudoer', 'echo up; sleep 20', { timeout: 3 });
    expect(result).toMatchObject({ stdout: 'up\n', timed_out: true, terminated: false });
  });

  it('notices a shell that has become restricted', async () => {
    expect((await run('direct', 'true')).notice).toBeUndefined();
    await session.hosts.exec("echo 'set -r' >/home/direct/.bashrc");
    expect(await run('direct', 'echo hi')).toMatchObject({
      stdout: 'hi\n',
      notice: expect.any(String),
    });
  });

  it("tells a failure of ssh from the command's", async () => {
    const { configFile, startAnother } = session.hosts;
    const sshd = await startAnother();
    const block = `Host edge\nHostName 127.0.0.1\nUser dash\nPort ${sshd.port}\nStrictHostKeyChecking accept-new\n`;
    writeFileSync(configFile, block + readFileSync(configFile, 'utf8'));
    expect((await run('edge', 'show version')).exit_code).toBe(0);
    await sshd.stop();
    await expect(run('edge', 'show version')).rejects.toThrow('the connection was refused');
  });
});
