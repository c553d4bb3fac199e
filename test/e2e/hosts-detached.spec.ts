import { appendFileSync, readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { call } from '../support/call';
import { eventually } from '../support/eventually';
import { useHosts } from '../support/host-session';
import { describeWithHosts } from '../support/ssh-hosts';

describeWithHosts('detached jobs', () => {
  const session = useHosts({ HOSTOPS_MCP_JOB_BUFFER: '8000', HOSTOPS_MCP_JOB_HISTORY: '3' });
  const start = async (command: string, more = {}): Promise<string> =>
    (await session.call('start', { host: 'direct', command, detach: true, ...more })).id;
  const get = (job_id: string, more = {}) => session.call('get_job', { job_id, ...more });
  const kill = (job_id: string) => session.call('kill', { job_id });
  const listed = async (id: string) =>
    (await session.call('list_jobs')).result.find((job: any) => job.id === id);
  const recordOf = (id: string) => join(session.box.home, 'data', 'jobs', `${id}.json`);
  const filesOf = (id: string) => `/home/*/.local/state/mcp-box/jobs/${id}`;
  const after = (flag: string) => `until [ -e /tmp/${flag} ]; do sleep 0.1; done`;
  const printed = (id: string, text: string) =>
    eventually(async () => expect((await get(id, { stdout_offset: 0 })).stdout).toBe(text));

  it('outlives a shutdown and a crash, and goes on in another process', async () => {
    const id = await start(`echo one; ${after('restarted')}; sudo -k; sudo id -u; exit 7`, {
      host: 'strict',
    });
    await printed(id, 'one\n');
    expect((await get(id)).stdout).toBe('one\n');
    await session.box.restart();
    await session.box.kill();
    await session.hosts.exec('touch /tmp/restarted');
    await session.box.start();
    await session.connect();
    const rest = await call(await session.box.connect('stdio'), 'get_job', {
      job_id: id,
      wait: 30,
    });
    expect(rest).toMatchObject({ status: 'done', exit_code: 7, stdout: '0\n', stderr: '' });
    expect(await listed(id)).toMatchObject({ status: 'done', detached: true });
    expect(statSync(recordOf(id)).mode & 0o777).toBe(0o600);
    expect(await session.hosts.exec(`stat -c %a ${filesOf(id)}`)).toBe('700\n');
  });

  it('keeps the password from the disk, the process list and the output', async () => {
    const { password } = session.hosts;
    await session.hosts.exec('mkfifo -m 666 /tmp/leak');
    const command = `sudo true | sudo cat; { dd bs=1 count=3; sleep 0.3; cat; } </tmp/leak 2>/dev/null; ${after('seen')}`;
    const id = await start(command, { host: 'sudoer' });
    const encoded = Buffer.from(`<${password}>`).toString('base64');
    await session.hosts.exec(`echo ${encoded} | base64 -d >/tmp/leak`);
    await printed(id, '<***>');
    const visible = await session.hosts.exec(
      `find ${filesOf(id)} -type f -exec cat {} +; ps axeww; touch /tmp/seen`,
    );
    expect(visible).toContain('<***>');
    expect(visible + readFileSync(recordOf(id), 'utf8') + session.box.output()).not.toContain(
      password,
    );
  });

  it('bounds the output on the host, and removes it with the job', async () => {
    const id = await start('seq 20000');
    expect((await get(id, { wait: 30, stdout_offset: -6 })).stdout).toBe('20000\n');
    expect(
      Number(await session.hosts.exec(`cat ${filesOf(id)}/stdout.* | wc -c`)),
    ).toBeLessThanOrEqual(8000);
    for (let round = 0; round < 4; round++) await get(await start('true'), { wait: 30 });
    expect(await session.hosts.exec('ls /home/*/.local/state/mcp-box/jobs')).not.toContain(id);
    expect(await listed(id)).toBeUndefined();
  });

  it('says that its process vanished, and spares a stranger with the same pid', async () => {
    const id = await start('echo up; sleep 711');
    await printed(id, 'up\n');
    const stranger = await session.hosts.exec(`
      cd ${filesOf(id)}
      kill -KILL -- -$(<supervisor) -$(<leader)
      setsid setpriv --reuid $(stat -c %u .) sleep 712 &>/dev/null &
      echo $! | tee supervisor leader`);
    expect(await kill(id)).toEqual({ result: false, end_confirmed: null });
    expect(await get(id)).toMatchObject({
      status: 'error',
      error: expect.stringContaining('vanished'),
      stdout: 'up\n',
    });
    expect(await session.hosts.exec(`pgrep -fx 'sleep 712'`)).toBe(stranger);
    await session.hosts.exec(`rm -r ${filesOf(id)}`);
    expect((await get(id)).error).toContain('not on the host');
  });

  it('outlives its connection, and says when its host or alias is gone', async () => {
    const sshd = await session.hosts.startAnother();
    const config = readFileSync(session.hosts.configFile, 'utf8');
    const user = (await session.call('get_host', { alias: 'direct' })).user;
    const far = `Host far\nHostName 127.0.0.1\nPort ${sshd.port}\nUser ${user}\n${config}`;
    writeFileSync(session.hosts.configFile, far);
    appendFileSync(session.hosts.knownHostsFile, `[127.0.0.1]:${sshd.port} ${sshd.hostKey}\n`);
    const id = await start('sleep 713', { host: 'far' });

    await sshd.stop();
    await expect(get(id)).rejects.toThrow('last seen running, but its host "far" cannot be asked');
    await expect(kill(id)).rejects.toThrow('not confirmed');
    await sshd.restart();
    writeFileSync(session.hosts.configFile, config);
    expect(await listed(id)).toMatchObject({
      status: 'running',
      error: expect.stringContaining('cannot be asked'),
    });
    writeFileSync(session.hosts.configFile, far);
    expect(await listed(id)).toMatchObject({ status: 'running', error: '' });
    expect(await kill(id)).toEqual({ result: true, end_confirmed: true });
  });

  it('does not confirm a kill that sudo refused, and can try again', async () => {
    const id = await start(`sudo sh -c 'trap "" TERM; echo up; sleep 714'`, { host: 'sudoer' });
    await printed(id, 'up\n');
    const secret = join(session.hosts.sshDir, 'sudoer.secret');
    writeFileSync(secret, 'wrong');
    expect(await kill(id)).toEqual({ result: true, end_confirmed: false });
    expect(await get(id)).toMatchObject({ status: 'running', end_confirmed: false });
    await expect(start('sudo id', { host: 'sudoer' })).rejects.toThrow(
      'Check the password in sudoer.secret',
    );
    writeFileSync(secret, session.hosts.password);
    expect(await kill(id)).toEqual({ result: true, end_confirmed: true });
    expect(await session.hosts.exec('ps ax')).not.toContain('sleep 714');
  });

  it("hides another's job, and leaves a newer format alone", async () => {
    const id = await start('sleep 715');
    const record = JSON.parse(readFileSync(recordOf(id), 'utf8'));
    writeFileSync(recordOf(id), JSON.stringify({ ...record, owner: 'other' }));
    await expect(get(id)).rejects.toThrow('Unknown job');
    expect([await listed(id), (await kill(id)).result]).toEqual([undefined, false]);
    writeFileSync(recordOf(id), JSON.stringify({ ...record, version: 2 }));
    await expect(get(id)).rejects.toThrow('format version 2');
    writeFileSync(recordOf(id), JSON.stringify(record));
    expect((await kill(id)).result).toBe(true);
  });

  it('runs the command in the login shell', async () => {
    const id = await start('echo (math 1 + 2)', { host: 'fish' });
    expect((await get(id, { wait: 30 })).stdout).toBe('3\n');
  });

  it.each([
    [{ tty: true }, 'cannot have a terminal'],
    [{ host: 'requiretty' }, 'tty instead of detach'],
    [{ host: 'keyless' }, 'copy_id'],
  ])('refuses %j and leaves no record', async (more, message) => {
    const records = () => readdirSync(join(session.box.home, 'data', 'jobs'));
    const before = records();
    await expect(start('sudo id', more)).rejects.toThrow(message);
    expect(records()).toEqual(before);
  });
});
