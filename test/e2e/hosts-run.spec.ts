import { startBox, textOf, toolNames } from '../support/box';
import { call } from '../support/call';
import { useHosts } from '../support/host-session';
import { describeWithHosts } from '../support/ssh-hosts';

describeWithHosts('running commands', () => {
  const session = useHosts();
  const run = (command: string, more = {}) =>
    session.call('run', { host: 'direct', command, ...more });

  it('neither shows nor runs a host tool for a caller with no key', async () => {
    const keyless = await session.box.connect();
    expect(await toolNames(keyless)).toEqual([]);
    const attempt = keyless.callTool({ name: 'run', arguments: { host: 'direct', command: 'id' } });
    await expect(attempt).rejects.toThrow('Unknown tool');
  });

  it('keeps the names of built-in tools from uploads', async () => {
    expect(await session.box.add('mine', '@mcp.tool\ndef run(): pass')).toEqual({
      result: 1,
      error: 'The tool name "run" is taken by the built-in toolset hostops.',
    });
  });

  it('returns both streams and the exit code', async () => {
    expect(await run('echo 城 # a comment\necho w >&2\nexit 3')).toEqual({
      stdout: '城\n',
      stderr: 'w\n',
      stdout_truncated: false,
      stderr_truncated: false,
      stdout_bytes: 4,
      stderr_bytes: 2,
      exit_code: 3,
      duration: expect.any(Number),
      timed_out: false,
      terminated: null,
      sudo_used: false,
    });
  });

  it('takes a directory and an input', async () => {
    const result = await run('pwd; cat', { cwd: '/etc', stdin: "it's\n$HOME" });
    expect(result.stdout).toBe("/etc\nit's\n$HOME");
  });

  it('keeps the head and the tail of long output', async () => {
    const { stdout, stdout_bytes, stdout_truncated } = await run('seq 100000');
    expect([stdout_bytes, stdout_truncated]).toEqual([588_895, true]);
    expect(stdout).toMatch(/^1\n2\n[^]*\[… 556895 bytes left out …\][^]*\n100000\n$/);
  });

  it('ends endless output at its time-out, and returns what it kept', async () => {
    const result = await run('yes', { timeout: 2.5 });
    expect(result).toMatchObject({ timed_out: true, exit_code: null, terminated: true });
    expect(result.stdout_bytes).toBeGreaterThan(result.stdout.length);
    expect(result.stdout.length).toBeLessThan(32_100);
  });

  it("is bound by its own timeout, not by the uploads' or the default one", async () => {
    const env = { ...session.hosts.env, MCP_BOX_CALL_TIMEOUT: '1', HOSTOPS_MCP_RUN_TIMEOUT: '1' };
    const hasty = await startBox({ env });
    const args = { host: 'direct', command: 'sleep 2; echo done', timeout: 240 };
    const result = await call(await hasty.connect('stdio'), 'run', args).finally(() =>
      hasty.stop(),
    );
    expect(result.stdout).toBe('done\n');
  });

  it.each([
    [{ host: 'nowhere' }, 'list_hosts'],
    [{ timeout: 3601 }, 'HOSTOPS_MCP_MAX_COMMAND_TIMEOUT=3600'],
    [{ cdw: '/tmp' }, 'cdw'],
    [{ command: 'a\0b' }, 'NUL'],
    [{ sudo: 'yes' }, 'sudo'],
  ])('refuses %j', async (args, message) => {
    await expect(run('true', args)).rejects.toThrow(message);
  });

  it('runs on many hosts, groups equal outcomes, and reports progress', async () => {
    const done: number[] = [];
    const args = {
      hosts: ['direct', 'behind', 'keyless', 'nopass*', 'sudoer'],
      command: 'sudo -ln 2>/dev/null | grep -q NOPASSWD && echo free || exit 4',
      sudo: false,
    };
    const onprogress = ({ progress }: { progress: number }) => done.push(progress);
    const result = await session.client.callTool(
      { name: 'run_many', arguments: args },
      { onprogress },
    );
    expect(JSON.parse(textOf(result))).toMatchObject({
      succeeded: 1,
      failed: 4,
      groups: [
        { hosts: ['direct', 'behind', 'sudoer'], exit_code: 4, error: '' },
        { hosts: ['keyless'], exit_code: null, error: expect.stringContaining('copy_id') },
        { hosts: ['nopasswd'], exit_code: 0, stdout: 'free\n' },
      ],
    });
    expect(done).toEqual([1, 2, 3, 4, 5]);
  });

  it('tells outputs apart by what is left out too, and shares the limit among them', async () => {
    const command = 'seq 50000; id -un | cksum; seq 50000';
    const { groups } = await session.call('run_many', { hosts: ['direct', 'sudoer'], command });
    expect(groups.map((group: any) => group.hosts)).toEqual([['direct'], ['sudoer']]);
    expect(groups[0].stdout.length).toBeLessThan(16_100);
  });
});
