import { setTimeout as sleep } from 'node:timers/promises';
import { eventually } from '../support/eventually';
import { useHosts } from '../support/host-session';
import { describeWithHosts } from '../support/ssh-hosts';

describeWithHosts('jobs', () => {
  const session = useHosts({
    HOSTOPS_MCP_OUTPUT_LIMIT: '1000',
    HOSTOPS_MCP_JOB_BUFFER: '8000',
    HOSTOPS_MCP_JOB_HISTORY: '2',
    HOSTOPS_MCP_MAX_JOBS: '3',
  });
  const start = async (command: string, more = {}): Promise<string> =>
    (await session.call('start', { host: 'direct', command, ...more })).id;
  const get = (job_id: string, more = {}) => session.call('get_job', { job_id, ...more });
  const kill = (job_id: string) => session.call('kill', { job_id });
  const count = async (pattern: string) =>
    Number(await session.hosts.exec(`pgrep -fxc '${pattern}' || :`));

  describe.each([false, true])('with detach=%s', (detach) => {
    it('gives the exit code, and the output once unless asked again', async () => {
      const id = await start('pwd # a comment\necho w >&2; exit 255', { cwd: '/etc', detach });
      expect(id).toMatch(detach ? /^d-/ : /^1$/);
      const done = { status: 'done', exit_code: 255, error: '', cwd: '/etc', detached: detach };
      expect(await get(id, { wait: 30 })).toMatchObject({
        ...done,
        stdout: '/etc\n',
        stderr: 'w\n',
      });
      expect(await get(id, { stdout_offset: -3 })).toMatchObject({ stdout: 'tc\n', stderr: '' });
      expect(await get(id)).toMatchObject({ stdout: '', stdout_bytes: 5, more: false });
      expect(await kill(id)).toEqual({ result: false, end_confirmed: null });
    });

    it('gives long output in pieces of whole characters', async () => {
      const id = await start(`yes 城 | head -n 2000 | tr -d '\\n'`, { detach });
      const pieces = [await get(id, { wait: 30 })];
      while (pieces.at(-1).more) pieces.push(await get(id));
      expect(pieces.map(({ stdout }) => stdout.length)).toEqual([...Array(6).fill(333), 2]);
      expect(pieces.map(({ stdout }) => stdout).join('')).toBe('城'.repeat(2000));
      expect(pieces.at(-1).stdout_truncated).toBe(false);
    });

    it('keeps the head and the tail of endless output', async () => {
      const id = await start('echo first; yes', { detach });
      await eventually(async () => {
        const middle = await get(id, { stdout_offset: 5000 });
        expect(middle.stdout_offset).toBeGreaterThan(50_000);
        expect(middle.stdout).toContain('y\ny\n');
      });
      expect(await kill(id)).toEqual({ result: true, end_confirmed: true });
      const pieces = [await get(id)];
      while (pieces.at(-1).more) pieces.push(await get(id));
      expect(pieces[0]).toMatchObject({
        stdout: expect.stringMatching(/^first\ny\n/),
        stdout_truncated: true,
      });
      expect(pieces.length).toBeLessThanOrEqual(8);
      expect(pieces.at(-1).stdout_next_offset).toBe(pieces[0].stdout_bytes);
    });

    it.each(['sudoer', 'nopasswd'])('kills processes under sudo on %s', async (host) => {
      const id = await start(`sleep 701 & sudo sh -c 'trap "" TERM; sleep 701'`, { host, detach });
      await eventually(async () => expect(await count('sleep 701')).toBe(2));
      expect(await kill(id)).toEqual({ result: true, end_confirmed: true });
      expect(await count('sleep 701')).toBe(0);
      expect(await get(id)).toMatchObject({
        status: 'killed',
        exit_code: null,
        end_confirmed: true,
      });
    });

    it('loses neither job nor output to a cancelled wait', async () => {
      const id = await start('echo kept; sleep 702', { detach });
      await eventually(async () =>
        expect((await get(id, { stdout_offset: 0 })).stdout).toBe('kept\n'),
      );
      const request = { name: 'get_job', arguments: { job_id: id, wait: 600 } };
      await expect(
        session.client.callTool(request, { signal: AbortSignal.timeout(300) }),
      ).rejects.toThrow();
      await sleep(200);
      expect(await get(id, { wait: 0.1 })).toMatchObject({ status: 'running', stdout: 'kept\n' });
      await kill(id);
    });

    it('runs nothing after a failed cd', async () => {
      const ending = await start('echo a; echo ran', { cwd: '/no/such', detach }).then(
        (id) => get(id, { wait: 30 }),
        (error) => ({ stdout: '', stderr: '', error: error.message }),
      );
      expect(ending.stdout).toBe('');
      expect(ending.error + ending.stderr).toContain('/no/such');
    });

    it('keeps a short history', async () => {
      const ids = [];
      for (let round = 0; round < 4; round++) {
        ids.push(await start('true', { detach }));
        await get(ids[round]!, { wait: 30 });
      }
      const listed = await session.client.callTool({ name: 'list_jobs' });
      const jobs = (listed.structuredContent as any).result.filter(
        (job: any) => job.detached === detach,
      );
      expect(jobs.map((job: any) => job.id)).toEqual(ids.slice(1));
      await expect(get(ids[0]!)).rejects.toThrow(`Unknown job "${ids[0]}"`);
    });
  });

  it('gives a terminal to a job that asks', async () => {
    const id = await start('sudo id -u', { host: 'requiretty', tty: true });
    expect((await get(id, { wait: 30 })).stdout.trim()).toBe('0');
  });

  it('shows a failure of ssh with its remedy', async () => {
    const { status, error } = await get(await start('true', { host: 'keyless' }), { wait: 30 });
    expect([status, error]).toEqual(['error', expect.stringContaining('copy_id')]);
    await expect(start('true', { host: 'nowhere' })).rejects.toThrow('nowhere');
  });

  it('refuses more jobs than allowed, and ends them at shutdown', async () => {
    const starts = await Promise.allSettled([1, 2, 3, 4].map(() => start('sleep 703')));
    const refusals = starts.flatMap((one) => (one.status === 'rejected' ? one.reason.message : []));
    expect(refusals).toEqual([expect.stringContaining('HOSTOPS_MCP_MAX_JOBS allows (3)')]);
    await eventually(async () => expect(await count('sleep 703')).toBe(3));
    await session.box.kill('SIGTERM');
    expect(await count('sleep 703')).toBe(0);
  });
});
