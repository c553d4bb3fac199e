import { type Box, startBox } from '../support/box';
import { call } from '../support/call';
import { describeWithHosts, type Hosts, startHosts } from '../support/ssh-hosts';

describeWithHosts('every host tool', () => {
  let hosts: Hosts;
  let box: Box;
  beforeEach(async () => {
    hosts = await startHosts();
    box = await startBox({ env: hosts.env });
  });
  afterEach(async () => {
    await box.stop();
    await hosts.stop();
  });

  it.each(['stdio', 'http-2026'] as const)('serves a day of work over %s', async (transport) => {
    const client = await box.connect(transport, { key: box.adminKey });
    // A client that has listed the tools checks each result against its schema.
    await client.listTools();
    const ask = (tool: string, args = {}) => call(client, tool, args);

    expect((await ask('list_hosts')).hosts).toContainEqual(
      expect.objectContaining({ alias: 'behind', status: 'available' }),
    );
    expect((await ask('get_host', { alias: 'behind' })).proxyjump).toBe('jump');
    const { result } = await ask('check_hosts', { aliases: ['direct', 'keyless'], deep: true });
    expect(result.map(({ status }: any) => status)).toEqual(['available', 'unavailable']);
    expect((await ask('copy_id', { alias: 'keyless' })).ok).toBe(true);
    expect(
      (await ask('run_many', { hosts: ['direct', 'behind', 'keyless'], command: 'true' }))
        .succeeded,
    ).toBe(3);
    for (const host of ['sudoer', 'nopasswd', 'requiretty']) {
      expect(
        (await ask('run', { host, command: 'sudo id -u', tty: host === 'requiretty' })).stdout,
      ).toBe('0\n');
    }

    const { id } = await ask('start', { host: 'sudoer', command: 'sudo sleep 600' });
    expect((await ask('get_job', { job_id: id, wait: 1 })).status).toBe('running');
    expect(await ask('kill', { job_id: id })).toEqual({ result: true, end_confirmed: true });
    expect((await ask('list_jobs')).result).toMatchObject([{ id, status: 'killed' }]);

    const { port } = await hosts.startAnother();
    const file = { host: 'new', path: 'note' };
    await ask('add_host', {
      alias: 'new',
      hostname: '127.0.0.1',
      port,
      user: 'direct',
      identity_file: hosts.identityFile,
    });
    await expect(ask('read_file', file)).rejects.toThrow('trust_host');
    expect((await ask('trust_host', { target: 'new' })).added).toBeGreaterThan(0);
    await ask('write_file', { ...file, content: 'hello' });
    expect((await ask('read_file', file)).content).toBe('hello');
    expect((await ask('forget_host', { target: 'new' })).removed).toBeGreaterThan(0);
    await ask('remove_host', { alias: 'new' });
    await expect(ask('get_host', { alias: 'new' })).rejects.toThrow('Unknown host');
  });
});
