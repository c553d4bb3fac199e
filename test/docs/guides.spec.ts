import { describeWithHosts } from '../support/ssh-hosts';
import { guideNames, readGuide } from './guide';
import { runGuide } from './run-guide';
import { STAND_INS } from './stand-ins';

/** `npm test` runs these, in specs of their own. */
const QUICK = ['first-tool.md', 'troubleshooting.md'];
const WITH_HOSTS = ['runbook-with-approval.md'];

for (const name of guideNames().filter((each) => !QUICK.includes(each))) {
  (WITH_HOSTS.includes(name) ? describeWithHosts : describe)(name, () => {
    it('works as written', async () => {
      await runGuide(readGuide(name), await STAND_INS[name]?.());
    }, 600_000);
  });
}
