import { randomBytes } from 'node:crypto';
import type { About } from '../../about/about.views';
import type { CallView } from '../../calls/calls.views';
import type { Api } from '../client/api';
import { type Check, sandboxFinding } from './check';

/** Takes a tool of its own through its whole life on a running server. */
export async function checkServer(check: Check, api: Api): Promise<void> {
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
      patient: true,
    });
    return name;
  });
  if (!isAdded) return;

  await check('call', async () => {
    const { content, duration_ms } = await api.send<CallView>('POST', `/call/${name}`, {
      body: { text: 'drawer' },
      patient: true,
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
