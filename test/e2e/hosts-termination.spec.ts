import { startBox, textOf } from '../support/box';
import { eventually } from '../support/eventually';
import { useHosts } from '../support/host-session';
import { describeWithHosts } from '../support/ssh-hosts';

// A child, one in a session of its own, and one that ignores being asked.
const TREE = `sh -c 'sleep 9001 & setsid sleep 9001 & trap "" TERM HUP; sleep 9001'`;

describeWithHosts('ending remote processes', () => {
  const session = useHosts();
  const sleepers = async () =>
    (await session.hosts.exec('ps -eo args')).match(/^sleep 9001/gm)?.length ?? 0;
  const expectSleepers = (count: number) =>
    eventually(async () => expect(await sleepers()).toBe(count));
  const sudoTree = { name: 'run', arguments: { host: 'strict', command: `sudo ${TREE}` } };

  it.each([
    ['direct', '', false],
    ['direct', '', true],
    ['strict', 'sudo', false],
    ['nopasswd', 'sudo', false],
    ['requiretty', 'sudo', true],
    ['doas', 'doas', false],
  ])('at a time-out, on %s with %j and tty=%s', async (host, prefix, tty) => {
    const running = session.run(host, `echo begun; ${prefix} ${TREE}; echo went on`, {
      timeout: 3,
      tty,
    });
    await expectSleepers(3);
    const result = await running;
    expect(result).toMatchObject({ timed_out: true, exit_code: null, terminated: true });
    expect(result.stdout).toBe('begun\n');
    expect(await sleepers()).toBe(0);
  });

  it('at a time-out that comes before the login has finished', async () => {
    const result = await session.run('behind', 'sleep 9001', { timeout: 0.001 });
    expect([result.terminated, await sleepers()]).toEqual([true, 0]);
  });

  it('when the client cancels', async () => {
    const abort = new AbortController();
    const running = session.client.callTool(sudoTree, { signal: abort.signal });
    await expectSleepers(3);
    abort.abort();
    await expect(running).rejects.toThrow();
    await expectSleepers(0);
    await eventually(() => expect(session.box.output()).toContain('cancelled. The host confirmed'));
  });

  it('when a stdio client goes away', async () => {
    const client = await session.box.connect('stdio');
    client.callTool(sudoTree).catch(() => undefined);
    await expectSleepers(3);
    await client.close();
    await expectSleepers(0);
  });

  it.each([
    ['SIGTERM', false],
    ['SIGKILL', false],
    ['SIGKILL', true],
  ] as const)('when the Box gets %s, with tty=%s', async (signal, tty) => {
    const box = await startBox({ env: { ...session.hosts.env, MCP_BOX_SHUTDOWN_TIMEOUT: '0.1' } });
    const client = await box.connect('http-2026', { key: box.adminKey });
    const call = { ...sudoTree, arguments: { ...sudoTree.arguments, tty } };
    const running = client.callTool(call).then(textOf, () => 'no answer');
    await expectSleepers(3);
    await box.kill(signal);
    await expectSleepers(0);
    expect(await running).toMatch(signal === 'SIGTERM' ? 'The host confirmed' : 'no answer');
    await box.stop();
  });

  it.each([false, true])('when the connection is cut, with tty=%s', async (tty) => {
    const running = session.run('nopasswd', TREE, { tty }).catch((error) => error.message);
    await expectSleepers(3);
    await session.hosts.exec(
      "kill -9 $(ps -eo pid,args | awk '/sshd.*: nopasswd@/ && !/awk/ { print $1 }')",
    );
    expect(await running).toContain('was lost');
    await expectSleepers(0);
  });

  it('and says so where sudoers lets it end nothing', async () => {
    await session.hosts.exec(
      `echo "$(id -un direct) ALL=(root) NOPASSWD: /usr/bin/sleep" >>/etc/sudoers`,
    );
    const result = await session.run('direct', 'sudo sleep 12', { timeout: 2 });
    const survives = /^sleep 12/m.test(await session.hosts.exec('ps -eo args'));
    expect(result).toMatchObject({ timed_out: true, terminated: !survives });
  });
});
