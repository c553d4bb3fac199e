import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { quote } from '../../src/hostops/shell/quote';
import { tempDirectory } from '../support/box';

type Shell = ReturnType<typeof startShell>;
export type Job = Awaited<ReturnType<Shell['start']>>;

/** Each job gets a process group, which ends with the shell: so also when the test is killed. */
const SET_UP = `set -m -o pipefail
end_job() {
  kill -- "-$1"
  for _ in {1..200}; do kill -0 -- "-$1" || return; sleep 0.05; done
  # A process that was being forked misses the first signal.
  kill -KILL -- "-$1"
}
trap 'for job in $(jobs -p); do end_job "$job"; done; wait' EXIT
trap exit TERM INT HUP
`;

/** One bash for many commands, so that its variables and its directory last. */
export function startShell(cwd: string, env: Record<string, string>) {
  const outputs = tempDirectory();
  const bash = spawn('bash', ['--norc'], { cwd, env, stdio: ['pipe', 'pipe', 'ignore'] });
  const closed = once(bash, 'close');
  const answers = createInterface(bash.stdout)[Symbol.asyncIterator]();
  bash.stdin.on('error', () => undefined).write(SET_UP);
  let count = 0;

  /** Runs a script that prints one line. */
  async function ask(script: string): Promise<string> {
    bash.stdin.write(`${script}\n`);
    const { done, value } = await answers.next();
    if (done) throw new Error(`The shell ended during: ${script}`);
    return value;
  }

  /** As on a terminal, both streams go to one place. */
  function redirect(command: string) {
    const file = join(outputs, String(count++));
    writeFileSync(file, '');
    const script = `eval ${quote(command)} </dev/null >${quote(file)} 2>&1`;
    return { script, output: () => readFileSync(file, 'utf8') };
  }

  return {
    directory: () => ask('pwd'),
    async run(command: string) {
      const { script, output } = redirect(command);
      const status = Number(await ask(`${script}; echo $?`));
      return { status, output: output() };
    },
    async start(command: string) {
      const { script, output } = redirect(command);
      const pid = Number(await ask(`${script} & echo $!`));
      return {
        output,
        isRunning: async () => (await ask(`kill -0 -- -${pid}; echo $?`)) === '0',
        stop: () => ask(`end_job ${pid}; wait ${pid}; echo`),
      };
    },
    async stop() {
      bash.stdin.end();
      await closed;
      rmSync(outputs, { recursive: true });
    },
  };
}
