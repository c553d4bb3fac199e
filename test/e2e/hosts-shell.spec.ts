import { useHosts } from '../support/host-session';
import { describeWithHosts } from '../support/ssh-hosts';

describeWithHosts('the remote shell', () => {
  const session = useHosts();
  const { run } = session;

  it.each([
    ['direct', 'echo $BASH_VERSION', /^\d/],
    ['behind', 'echo $SSH_CONNECTION', /\d/],
    ['dash', "echo 'a!b' \\\n  c # comment", /^a!b c\n$/],
    ['zsh', 'echo $ZSH_VERSION', /^\d/],
    ['fish', 'set x 1; and echo $FISH_VERSION', /^\d/],
    ['tcsh', 'set x = 1\necho $tcsh', /^\d/],
  ])("gives the command to the user's own shell, on %s", async (host, command, output) => {
    await run(host, 'mkdir -p "it\'s a dir"');
    const result = await run(host, command, { cwd: "~/it's a dir" });
    expect(result).toMatchObject({
      stdout: expect.stringMatching(output),
      stderr: '',
      exit_code: 0,
    });
  });

  it('runs nothing where the directory cannot be entered', async () => {
    const attempt = run('direct', 'true; touch ~/ran', { cwd: '/no\nwhere' });
    await expect(attempt).rejects.toThrow(/Cannot enter the directory.*Nothing was run/s);
    expect((await run('direct', 'ls ran')).exit_code).toBe(2);
  });

  it("tells a command's exit 255 from a failure of ssh", async () => {
    const result = await run('direct', 'echo "ssh: Connection refused" >&2; exit 255');
    expect(result.exit_code).toBe(255);
    await expect(run('keyless', 'true')).rejects.toThrow('copy_id');
  });

  it('takes a long command and a large input, read or not', async () => {
    expect((await run('direct', `echo ${'x'.repeat(100_000)} | wc -c`)).stdout).toBe('100001\n');
    const stdin = 'line\r\n\x04\x03'.repeat(400_000);
    for (const tty of [false, true]) {
      expect((await run('direct', 'wc -c', { stdin, tty })).stdout).toBe(`${stdin.length}\n`);
    }
    expect((await run('direct', 'true', { stdin })).exit_code).toBe(0);
  });

  it('gives a terminal on request, which adds nothing to the output and ends its input', async () => {
    expect((await run('direct', 'test -t 1')).exit_code).toBe(1);
    const command = 'test -t 0 -a -t 1 && cat && cat && env >/dev/tty && printf "a\\nb"';
    expect((await run('direct', command, { tty: true })).stdout).toMatch(/^[^\r]*\na\nb$/);
  });

  describe('with a pager', () => {
    beforeAll(() =>
      session.hosts.exec(`
        printf '[core]\\npager=less\\n[safe]\\ndirectory=*\\n[user]\\nname=a\\nemail=a@b\\n' >/etc/gitconfig
        git init -q /tmp/repo && cd /tmp/repo && seq 100 >long
        git commit -q --allow-empty -F long --cleanup=verbatim`),
    );

    it.each([
      ['direct', 'git log --format=%B'],
      ['direct', 'git -c pager.log=less log --format=%B'],
      ['direct', 'less long'],
      ['requiretty', 'sudo git log --format=%B'],
      ['nopasswd', "sudo sh -c 'git log --format=%B'"],
    ])('prints everything on a terminal, on %s with %j', async (host, command) => {
      const result = await run(host, `${command}; exit 3`, {
        tty: true,
        cwd: '/tmp/repo',
        timeout: 10,
      });
      expect(result).toMatchObject({ exit_code: 3, stderr: '' });
      expect(result.stdout).toMatch(/^1\n2\n[\d\n]*\n100\n+$/);
    });

    it('ends at a time-out like any other command', async () => {
      const result = await run('direct', 'echo a | less; sleep 60', { tty: true, timeout: 3 });
      expect(result).toMatchObject({ stdout: 'a\n', timed_out: true, terminated: true });
    });
  });

  it('runs in the directory even where a start-up file leaves it', async () => {
    await run('zsh', 'echo "cd /usr" >>.zshenv');
    expect((await run('zsh', 'pwd', { cwd: '/var' })).stdout).toBe('/var\n');
  });

  it('lets a daemon outlive its terminal', async () => {
    await run('direct', 'nohup sleep 7003 >/dev/null 2>&1 &', { tty: true });
    expect((await run('direct', 'sleep 0.5; ps -eo args')).stdout).toMatch(/^sleep 7003/m);
  });

  it('outlives a command that ends its own process group', async () => {
    expect((await run('direct', "trap 'kill 0' EXIT; echo result")).stdout).toBe('result\n');
  });

  it('says so where a background process may have more output', async () => {
    expect((await run('direct', 'echo late > >(sleep 20; cat)')).stderr).toContain('still running');
  });

  it("keeps a login script's chatter out of the output", async () => {
    await run(
      'jump',
      'sed -i "1i echo hello; echo world >&2" .bashrc || echo "echo hello" >.bashrc',
    );
    expect(await run('jump', 'echo mine')).toMatchObject({ stdout: 'mine\n', stderr: '' });
  });

  it.each(['nohup sleep 7001 >/dev/null 2>&1 &', 'sleep 7002 &'])(
    'returns from %j, which lives on',
    async (command) => {
      expect((await run('direct', command)).exit_code).toBe(0);
      expect(await session.hosts.exec('ps -eo args')).toMatch(
        new RegExp(`^sleep ${/\d{4}/.exec(command)}`, 'm'),
      );
    },
  );
});
