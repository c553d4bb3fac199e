import { whyNoMachine } from './ssh-hosts/machine';

export { type Hosts, startHosts } from './ssh-hosts/hosts';
export type { Sshd } from './ssh-hosts/sshd';

/** `describe`, skipped with the reason where the hosts cannot run. In CI they fail instead. */
export function describeWithHosts(name: string, specs: () => void, lacks?: string) {
  const reason = process.env.CI ? undefined : (whyNoMachine() ?? lacks);
  if (reason === undefined) return describe(name, specs);
  process.stderr.write(`Skipping "${name}": ${reason}\n`);
  describe.skip(`${name} (${reason})`, specs);
}
