import { appendFileSync, readFileSync } from 'node:fs';
import type { Browser } from 'playwright-core';
import { fingerprint } from '../../src/hostops/editing/known-hosts';
import { call } from '../support/call';
import { eventually } from '../support/eventually';
import { startFreezingProxy } from '../support/freezing-proxy';
import { useHosts } from '../support/host-session';
import { startSilentPorts } from '../support/silent-port';
import { describeWithHosts, type Sshd } from '../support/ssh-hosts';
import { launchChromium, Tab } from './browser';

const FOR_A_MODEL = /_hosts?\b|copy_id|get_job|identity_file|proxy_jump/;

function fingerprintOf({ hostKey }: Sshd) {
  const [type = '', base64 = ''] = hostKey.split(' ');
  return fingerprint({ type, base64 });
}

// The tests are one visit, in order.
describeWithHosts('the Hosts page', () => {
  // A silent host stays silent until its test says otherwise.
  const session = useHosts({ HOSTOPS_MCP_CONNECT_TIMEOUT: '600', HOSTOPS_MCP_DEEP_TIMEOUT: '600' });
  let browser: Browser;
  let tab: Tab;
  let sshd: Sshd;
  let proxy: Awaited<ReturnType<typeof startFreezingProxy>>;

  const row = (text: string) =>
    tab.page.getByRole('row').filter({ has: tab.page.getByText(text, { exact: true }) });
  const dialog = () => tab.page.getByRole('dialog').first();
  const addHost = (alias: string, port: number, more = {}) =>
    session.call('add_host', { alias, hostname: '127.0.0.1', user: 'direct', port, ...more });
  const managedFile = () =>
    readFileSync(session.hosts.env.HOSTOPS_MCP_MANAGED_CONFIG_FILE!, 'utf8');
  const busy = (name: string) =>
    tab.page.getByRole('button', { name, exact: true }).and(tab.page.locator('[aria-busy=true]'));
  const openJob = (command: string) => tab.page.getByRole('button', { name: command }).click();
  const isRunning = async (pattern: string) =>
    (await session.hosts.exec(`pgrep -fx '${pattern}' || true`)) !== '';

  beforeAll(async () => {
    const { hosts, box } = session;
    sshd = await hosts.startAnother();
    proxy = await startFreezingProxy(hosts.port);
    appendFileSync(hosts.knownHostsFile, `[127.0.0.1]:${proxy.port} ${hosts.hostKey}\n`);
    await addHost('far', proxy.port);
    browser = await launchChromium();
    tab = await Tab.open(browser, `http://localhost:${box.adminPort}/`);
    await tab.signIn(box);
    await tab.follow('Hosts');
  });

  afterEach(async () => {
    expect(tab.faults.splice(0)).toEqual([]);
    expect(await tab.page.locator('main').innerText()).not.toMatch(FOR_A_MODEL);
  });

  afterAll(async () => {
    await browser?.close();
    proxy?.stop();
  });

  it('adds a host from pasted values, and shows its fingerprint before trusting it', async () => {
    await tab.press('Add host');
    await tab.field('Alias').fill('direct');
    await tab.field('Address').fill('127.0.0.1 ');
    await tab.field('Port').fill(`${sshd.port} `);
    await tab.field('User').fill('direct ');
    await tab.answer('Add host');
    await tab.sees('There is a host direct already.');
    await tab.field('Alias').fill('web ');
    await tab.field('Jump host').fill('a b');
    await tab.answer('Add host');
    await tab.sees('The jump host cannot be "a b".');
    await tab.field('Jump host').fill('');
    await tab.answer('Add host');
    await tab.sees('Its host key is not known yet. Press Trust', row('web'));

    await tab.press('Trust web');
    await tab.sees(fingerprintOf(sshd), dialog());
    expect(readFileSync(session.hosts.knownHostsFile, 'utf8')).not.toContain(sshd.hostKey);
    await tab.answer('Trust this key');
    await tab.sees('Logged in to web.', row('web'));
  });

  it('has a badge that follows Test login both ways, after a reload too', async () => {
    const listed = async () =>
      (await session.call('list_hosts')).hosts.find(({ alias }) => alias === 'web').status;
    expect(await listed()).toBe('available');
    await sshd.stop();
    await tab.press('Test login to web');
    await tab.sees('unavailable', row('web'));
    await tab.page.reload();
    await tab.sees('unavailable', row('web'));
    await tab.sees('The connection was refused. Check the port', row('web'));
    await tab.sees('just now', row('web'));
    expect(await listed()).toBe('unavailable');

    await sshd.restart();
    await tab.press('Test login to web');
    await tab.sees('Logged in to web.', row('web'));
    await tab.page.reload();
    await tab.sees(/^available$/, row('web'));
    expect(await listed()).toBe('available');
  });

  it('drops "Logged in" when Check all finds the host down', async () => {
    await sshd.stop();
    await tab.press('Check all');
    await tab.sees('unavailable', row('web'));
    expect(await row('web').innerText()).not.toContain('Logged in');
  });

  it('warns of a changed key, and trusts only the key that it showed', async () => {
    const first = fingerprintOf(sshd);
    await sshd.restart({ newHostKey: true });
    await tab.press('Test login to web');
    await tab.sees('Its host key has changed.', row('web'));
    await tab.press('Trust web');
    await tab.sees(first, dialog());
    await tab.sees(fingerprintOf(sshd), dialog());
    await sshd.restart({ newHostKey: true });
    await tab.answer('Replace the key');
    await tab.sees('Nothing was changed.', dialog());
    await tab.answer('Cancel');

    await tab.press('Trust web');
    await tab.sees(fingerprintOf(sshd), dialog());
    await tab.answer('Replace the key');
    await tab.sees('Logged in to web.', row('web'));
  });

  it('tests several hosts at once, and advises each by its cause', async () => {
    proxy.freeze({ newToo: true });
    await addHost('stranger', session.hosts.port, { user: 'no-such-user' });
    await addHost('slow', proxy.port, { extra: { ConnectTimeout: '1' } });
    // A label this long is refused with no question to a name server.
    await addHost('typo', 22, { hostname: 'x'.repeat(70) });
    await tab.page.reload();
    for (const alias of ['far', 'stranger', 'slow', 'typo'])
      await tab.press(`Test login to ${alias}`);
    await tab.sees('The login was refused. Check the user', row('stranger'));
    await tab.sees('It did not answer in time.', row('slow'));
    await tab.sees('Its name was not found in DNS.', row('typo'));
    await busy('Test login to far').waitFor();
    proxy.thaw();
    await tab.sees('Logged in to far.', row('far'));
  });

  it('lists and adds hosts while Check all waits for a silent one', async () => {
    const silent = await startSilentPorts(1);
    try {
      await addHost('silent', silent.ports[0]!);
      await tab.page.reload();
      await tab.sees('Checking', row('silent'));
      await tab.press('Check all');
      await tab.press('Add host');
      await tab.field('Alias').fill('late');
      await tab.field('Address').fill('127.0.0.1');
      await tab.field('Port').fill(String(session.hosts.port));
      await tab.field('User').fill('direct');
      await tab.answer('Add host');
      await tab.sees('Logged in to late.', row('late'));
      await busy('Check all').waitFor();
    } finally {
      await silent.stop();
    }
    await busy('Check all').waitFor({ state: 'detached' });
    await tab.sees('Logged in to late.', row('late'));
  });

  it('edits a host and keeps its jump host and options, and asks before it undoes a change', async () => {
    const more = {
      proxy_jump: 'direct',
      identity_file: '/keys/my key',
      extra: { ServerAliveInterval: '7', SetEnv: 'A=1 B=2' },
    };
    await addHost('inner', session.hosts.port, more);
    const before = managedFile();
    await tab.page.reload();
    await tab.press('Edit inner');
    await tab.field('User').fill('other');
    await addHost('inner', sshd.port, more);
    await tab.answer('Save host');
    await tab.sees('It was changed after you opened this form.');
    await tab.answer('Save');
    await tab.sees('other@127.0.0.1', row('inner'));
    expect(managedFile()).toBe(before.replace(/(Host inner\n.*\n +User) direct/, '$1 other'));
  });

  it('says at the row that an approval rule holds an action, and asks for none by itself', async () => {
    const { box } = session;
    await box.must('PUT', '/approval-rules/all', { tools: ['*'] });
    await tab.page.reload();
    await tab.press('Remove inner');
    await tab.sees('Its host key is kept for', dialog());
    await tab.answer('Remove');
    await tab.sees('Nothing has happened yet', row('inner').locator('+ tr'));
    const { items } = await box.must('GET', '/approvals');
    expect(items).toMatchObject([{ tool: 'remove_host' }]);

    const { key } = await box.must('POST', '/keys', { name: 'lead', scopes: ['approve'] });
    await box.must('POST', `/approvals/${items[0].id}/approve`, {}, { key });
    await box.must('DELETE', '/approval-rules/all');
    await row('inner').waitFor({ state: 'detached' });
    expect(managedFile()).not.toContain('inner');
    expect(await session.run('direct', 'echo still trusted')).toMatchObject({
      stdout: 'still trusted\n',
    });
  });

  it('never kills or shows a later job that has the same number', async () => {
    const { box } = session;
    const start = (host: string, command: string) => session.call('start', { host, command });
    expect(await start('direct', 'sleep 301')).toMatchObject({ id: '1' });
    await tab.follow('Jobs');
    await openJob('sleep 301');
    await tab.press('Kill job');
    await box.restart();
    await session.connect();
    expect(await start('far', 'echo second; sleep 302')).toMatchObject({ id: '1' });
    await tab.answer('Kill');
    await busy('Kill job').waitFor({ state: 'detached' });
    await tab.sees('This job is gone.', dialog());
    expect(await dialog().innerText()).not.toContain('second');
    await tab.answer('Close');
    expect(await session.call('kill', { job_id: '1' })).toMatchObject({ result: true });
  });

  it("names a job's owner, and follows its output in colour until the reader scrolls up", async () => {
    const { box, hosts } = session;
    const { key } = await box.must('POST', '/keys', {
      name: 'builder',
      scopes: ['hosts:run'],
      tools: ['*'],
      hosts: ['*'],
    });
    const client = await box.connect('http-session', { key });
    const step = (n: number) =>
      `until [ -e /tmp/step${n} ]; do sleep 0.1; done; echo "step $((${n}))."`;
    const command = `seq 300; printf '\\033[31mred\\033(B\\033[m\\n'; ${step(1)}; ${step(2)}; sleep 100`;
    const { id } = await call(client, 'start', { host: 'direct', command });
    await tab.sees('over stdio');
    await row('builder').getByRole('button').click();

    const output = tab.page.getByRole('region', { name: 'stdout' });
    const belowView = () =>
      output.evaluate((pre) => pre.scrollHeight - pre.scrollTop - pre.clientHeight);
    await output.locator('.ansi-red', { hasText: 'red' }).waitFor();
    await hosts.exec('touch /tmp/step1');
    await tab.sees('step 1.', output);
    expect(await output.innerText()).toMatch(/\n300\nred\nstep 1\.$/);
    expect(await belowView()).toBeLessThan(2);

    await output.evaluate((pre) => pre.scrollTo(0, 0));
    await tab.sees('Go to the end');
    await hosts.exec('touch /tmp/step2');
    await tab.sees('Show new output');
    expect(await output.evaluate((pre) => pre.scrollTop)).toBe(0);
    await tab.press('Show new output');
    await tab.sees('step 2.', output);
    expect(await belowView()).toBeLessThan(2);

    await tab.press('Kill job');
    await tab.answer('Kill');
    await tab.sees('killed', dialog());
    await tab.answer('Close');
    expect((await box.must('GET', '/audit?action=job.kill')).items).toMatchObject([
      { target: id, caller: 'admin', caller_name: 'admin (console)' },
    ]);
    expect((await call(client, 'get_job', { job_id: id })).stdout).toMatch(/^1\n2\n/);
  });

  it('lists jobs while a host is silent, and kills again a job whose end was not confirmed', async () => {
    await session.call('start', { host: 'far', command: 'sleep 201', detach: true });
    await session.call('start', { host: 'far', command: 'sleep 202' });
    await eventually(async () => expect(await isRunning('sleep 202')).toBe(true));
    proxy.freeze();
    await tab.page.reload();
    await openJob('sleep 202');
    await tab.press('Kill job');
    await tab.answer('Kill');
    await tab.sees('far did not confirm the end.', dialog());
    await tab.page.reload();
    await tab.sees('host not answering', row('sleep 201'));
    await tab.sees('end not confirmed', row('sleep 202'));
    expect(await isRunning('sleep 202')).toBe(true);

    await openJob('sleep 202');
    await tab.press('Kill again');
    await tab.answer('Kill');
    await tab.sees(/^killed$/, dialog());
    expect([await isRunning('sleep 202'), await isRunning('sleep 201')]).toEqual([false, true]);
    await tab.answer('Close');
    proxy.thaw();
  });
});
