import { randomBytes } from 'node:crypto';
import type { About } from '../../about/about.dto';
import type { CallResponse } from '../../calls/calls.dto';
import type { Listen } from '../../config/settings';
import type { Context } from '../box-command';
import type { Api } from '../client/api';
import { EXIT, exitCodeOf } from '../errors';
import { print, withProgress } from '../terminal/output';
import { indented } from '../terminal/plain-text';
import { paint } from '../terminal/style';
import { type Check, type Finding, sandboxFinding } from './check';

const STYLES = { ok: 'green', warning: 'yellow', failed: 'red', skipped: 'dim' } as const;
const COLUMN = 10;

/**
 * With an address, checks that this machine can serve there. Otherwise tests the server behind
 * `api`.
 */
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

/** Adds, calls and removes a test tool on a running server. */
async function checkServer(check: Check, api: Api): Promise<void> {
  let about: About | undefined;
  await check('server', async () => {
    about = await api.get<About>('/about');
    return `MCP Box ${about.version}; you are ${about.caller.name ?? about.caller.id}`;
  });
  if (!about) return;
  const sandbox = about.server?.sandbox;
  if (sandbox) await check('sandbox', () => Promise.resolve(sandboxFinding(sandbox)));

  const name = `doctor_${randomBytes(6).toString('hex')}`;
  const code = `@mcp.tool()\ndef ${name}(text: str) -> str:\n    """Checks the server."""\n    return text[::-1]\n`;
  const isAdded = await check('add', async () => {
    await api.send('PUT', `/tools/${name}`, {
      body: Buffer.from(code),
      headers: { 'If-None-Match': '*' },
      noTimeout: true,
    });
    return name;
  });
  if (!isAdded) return;

  await check('call', async () => {
    const { content, duration_ms } = await api.send<CallResponse>('POST', `/call/${name}`, {
      body: { text: 'drawer' },
      noTimeout: true,
    });
    const answer = content[0]?.text;
    if (answer === 'reward') return `answered in ${Math.round(duration_ms)} ms`;
    throw new Error(
      `Expected "reward", but got: ${String(answer)}\nThe server's log may say more.`,
    );
  });
  await check('remove', async () => {
    await api.send('DELETE', `/tools/${name}`, { query: { purge: true } });
    return name;
  });
}
