import type { Listen } from '../../config/settings';
import type { Context } from '../commands/client-command';
import { EXIT, exitCodeOf } from '../errors';
import { print } from '../terminal/output';
import { indented } from '../terminal/plain-text';
import { withProgress } from '../terminal/progress';
import { paint } from '../terminal/style';
import type { Check, Finding } from './check';
import { checkServer } from './server-checks';

const STYLES = { ok: 'green', warning: 'yellow', failed: 'red', skipped: 'dim' } as const;
const COLUMN = 10;

/** Checks this machine for a server at that address; with none, the server that `api` names. */
export async function doctor({ api, output }: Context, address?: Listen): Promise<void> {
  const checks: (Finding & { name: string })[] = [];
  const check: Check = async (name, probe) => {
    const found = await withProgress(`Checking: ${name}`, probe()).catch(
      (error: Error): Finding => {
        process.exitCode = exitCodeOf(error);
        return { status: 'failed', detail: error.message };
      },
    );
    const { status, detail }: Finding =
      typeof found === 'string' ? { status: 'ok', detail: found } : found;
    checks.push({ name, status, detail });
    if (status === 'failed') process.exitCode ??= EXIT.failed;
    if (!output.json) {
      print(
        paint(STYLES[status], status.padEnd(COLUMN)) +
          name.padEnd(COLUMN) +
          indented(detail, 2 * COLUMN).trimStart(),
      );
    }
    return status !== 'failed';
  };

  if (address) await (await import('./machine-checks.js')).checkMachine(check, address);
  else await checkServer(check, api);

  const failed = checks.filter(({ status }) => status === 'failed').map(({ name }) => name);
  output.say(
    { ok: failed.length === 0, checks },
    failed.length > 0 ? `\nFailed: ${failed.join(', ')}.` : '\nNo check failed.',
  );
}
