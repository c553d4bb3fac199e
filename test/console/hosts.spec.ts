import { call } from '../support/call';
import { eventually } from '../support/eventually';
import { useHosts } from '../support/host-session';
import { describeWithHosts } from '../support/ssh-hosts';
import { launchChromium, Tab } from './browser';

describeWithHosts('the Hosts page', () => {
  const session = useHosts();

  it("asks before it replaces a host, tests a login, and reads and kills another caller's job", async () => {
    const { box, client } = session;
    const { id } = await call(client, 'start', {
      host: 'direct',
      command: 'expr 6 \\* 7; sleep 100',
    });
    await eventually(async () =>
      expect((await box.must('GET', `/jobs/${id}?owner=admin`)).stdout).toBe('42\n'),
    );
    const browser = await launchChromium();
    try {
      const tab = await Tab.open(browser, `http://localhost:${box.adminPort}/`);
      await tab.signIn(box);
      // The page has no list to compare the alias with.
      await tab.page.route('**/call/list_hosts', (route) => route.abort(), { times: 1 });
      await tab.follow('Hosts');
      await tab.press('Add host');
      await tab.field('Alias').fill('direct');
      await tab.field('Address').fill('127.0.0.1');
      await tab.answer('Add host');
      await tab.sees('Replace direct?');
      await tab.answer('Cancel');
      await tab.sees('Choose another alias.');
      await tab.answer('Cancel');
      await tab.press('Try again');
      await tab.press('Test login to direct');
      await tab.sees('Logged in to direct.');
      await tab.follow('Jobs');
      await tab.page.getByRole('button', { name: 'sleep 100' }).click();
      await tab.sees(/^42$/);
      await tab.press('Kill job');
      await tab.press('Kill');
      await tab.sees('killed', tab.page.getByRole('dialog'));
      expect(tab.faults).toEqual([]);
    } finally {
      await browser.close();
    }
    expect((await box.must('GET', '/audit?action=job.kill')).items).toMatchObject([
      { target: id, caller: 'admin', caller_name: 'admin (console)' },
    ]);
    expect(await call(client, 'get_job', { job_id: id })).toMatchObject({
      status: 'killed',
      stdout: '42\n',
    });
  });
});
