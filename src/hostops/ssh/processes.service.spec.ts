import { readSettings } from '../../config/settings';
import { Processes } from './processes.service';

const processes = new Processes(readSettings({}));
const sh = (script, options = {}) =>
  processes.run('sh', ['-c', script], { timeoutSeconds: 20, ...options });

it('passes input and variables, and returns both streams', async () => {
  const result = await sh('cat; echo $A >&2; exit 3', { stdin: 'in', env: { A: 'a' } });
  expect(result).toEqual({ code: 3, stdout: 'in', stderr: 'a\n', timedOut: false });
});

it('does not wait for pipes that another process holds', async () => {
  const { stdout } = await sh('sleep 600 & echo $!');
  expect(process.kill(Number.parseInt(stdout))).toBe(true);
});

it('ends a process at its time-out, and on an abort', async () => {
  expect(await sh('sleep 600', { timeoutSeconds: 0.05 })).toMatchObject({ timedOut: true });
  const signal = AbortSignal.timeout(50);
  expect(await sh('sleep 600', { signal })).toMatchObject({ code: null, timedOut: false });
});

it('names the package of a missing program', async () => {
  const running = processes.run('ssh', [], { timeoutSeconds: 1, env: { PATH: '/nonexistent' } });
  await expect(running).rejects.toThrow(/ssh is not installed.*openssh-client/);
});
