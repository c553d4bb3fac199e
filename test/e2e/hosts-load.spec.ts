import { once } from 'node:events';
import { connect } from 'node:net';
import { eventually } from '../support/eventually';
import { useHosts } from '../support/host-session';
import { describeWithHosts } from '../support/ssh-hosts';

describeWithHosts('a stock sshd', () => {
  const session = useHosts();
  // Over a real network a login takes long enough for many to overlap.
  beforeAll(() =>
    session.hosts.exec(`
      echo 'account optional pam_exec.so /bin/sleep 1.5' >>/etc/pam.d/other
      sed -i '/^dash:/s|[^:]*$|/bin/rbash|' /etc/passwd`),
  );

  it.each([
    [50, 'direct', false],
    [12, 'behind', true],
    [12, 'dash', false],
  ])('runs %i calls at once on %s with tty=%s, each once', async (count, host, tty) => {
    const numbers = Array.from({ length: count }, (_, index) => `${index}\n`);
    const waitForAll = `until [ $(wc -l <ran) -ge ${count} ]; do sleep 1; done`;
    const results = await Promise.all(
      numbers.map((_, index) =>
        session
          .run(host, `echo ${index} | tee -a ran; ${waitForAll}`, { tty })
          .then(({ stdout, stderr }) => stdout + stderr, String),
      ),
    );
    expect(results).toEqual(numbers);
    expect(await session.hosts.exec(`sort -n /home/${host}/ran`)).toBe(numbers.join(''));
  });

  it('runs one call on 12 hosts at once, with no warning of a listener leak', async () => {
    const { port } = await session.hosts.startAnother();
    const extra = { StrictHostKeyChecking: 'accept-new' };
    const host = { hostname: '127.0.0.1', user: 'direct', port, extra };
    for (let n = 0; n < 12; n++) await session.call('add_host', { ...host, alias: `many-${n}` });
    const command = 'echo >>many; until [ $(wc -l <many) -ge 12 ]; do sleep 0.2; done';
    const result = await session.call('run_many', { hosts: 'many-*', command });
    expect(result).toMatchObject({ succeeded: 12 });
    expect(session.box.output()).not.toContain('MaxListenersExceededWarning');
  });

  // One call at a time, or the two would also take the one place from each other.
  async function whileFull(alias: string, call: () => Promise<unknown>) {
    const sshd = await session.hosts.startAnother({ config: { MaxStartups: 1 } });
    const extra = { StrictHostKeyChecking: 'accept-new' };
    const host = { alias, hostname: '127.0.0.1', user: 'direct', port: sshd.port, extra };
    await session.call('add_host', host);
    const other = connect(sshd.port, '127.0.0.1');
    await once(other, 'data');

    const outcome = call();
    await eventually(async () =>
      expect(await session.hosts.authLog()).toMatch(new RegExp(`drop connection .*:${sshd.port} `)),
    );
    other.destroy();
    return outcome;
  }

  it('is tried again while other clients fill MaxStartups', async () => {
    const check = () => session.call('check_hosts', { aliases: ['checked'], deep: true });
    expect(await whileFull('checked', check)).toMatchObject({ result: [{ status: 'available' }] });
    const run = () => session.run('busy', 'echo once | tee -a busy');
    expect(await whileFull('busy', run)).toMatchObject({ stdout: 'once\n' });
    expect(await session.hosts.exec('cat /home/direct/busy')).toBe('once\n');
  });
});
