import { execFile, spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';

const SYSTEM_PATH = ['/usr/sbin', '/usr/bin', '/sbin', '/bin'];
const env = { PATH: SYSTEM_PATH.join(':'), HOME: '/root' };
const NAMESPACES = ['--mount', '--pid', '--uts', '--ipc'];
const PROGRAMS = 'ssh sshd sudo doas dash zsh fish tcsh rmksh git less ps python3 openssl'.split(
  ' ',
);

export function whyNoMachine() {
  if (spawnSync('unshare', [...NAMESPACES, '--fork', 'true'], { env }).status !== 0) {
    return 'the test hosts need root on Linux, with the right to create namespaces';
  }
  const missing = PROGRAMS.filter((name) => !SYSTEM_PATH.some((at) => existsSync(join(at, name))));
  if (missing.length > 0)
    return `the test hosts need ${missing.join(', ')}; npm test installs them`;
}

export type Machine = Awaited<ReturnType<typeof startMachine>>;

/**
 * Starts namespaces whose /etc and /home come from `directory`/server. They last as long as our end
 * of a pipe, so however this process ends, their processes end too and `directory` is removed.
 */
export async function startMachine(directory: string) {
  const script = `unshare ${NAMESPACES.join(' ')} --fork bash "$1" "$2/server"; rm -rf "$2"`;
  const args = ['-c', script, 'sh', join(__dirname, 'init.sh'), directory];
  // Detached, so that a signal to our process group leaves it to clean up.
  const keeper = spawn('sh', args, { env, cwd: '/', detached: true });
  const closed = once(keeper, 'close');
  let errors = '';
  keeper.stderr.on('data', (text) => (errors += text));
  const pid = await new Promise<string>((started, failed) => {
    keeper.stdout.once('data', (line) => started(String(line).trim()));
    closed.then(() => failed(new Error(`The test hosts did not start: ${errors}`)), failed);
  });

  return {
    async exec(command: string, input?: Buffer) {
      // The process id may be another's by now.
      if (!keeper.stdin.writable) throw new Error('The test hosts have stopped.');
      const enter = ['--target', pid, ...NAMESPACES, 'bash', '--norc', '-c', command];
      const running = promisify(execFile)('nsenter', enter, { env, maxBuffer: Infinity });
      running.child.stdin!.end(input);
      return (await running).stdout;
    },
    async stop() {
      keeper.stdin.end();
      await closed;
    },
  };
}
