import { once } from 'node:events';
import { open } from 'node:fs/promises';
import { Server } from 'node:net';
import { join } from 'node:path';
import type { Forward } from '../../egress/forwards';
import { killGroup, spawnDetached } from '../../environments/spawn-detached';
import { complaintOf } from './bwrap-process';

const TIMEOUT_MS = 20_000;

/**
 * Listens at each forward's place in the network of a sandbox that has yet to run untrusted code.
 * guest/listen.py does it from outside, so that nothing in the sandbox ever holds a capability.
 */
export async function listenInside(
  pid: number,
  forwards: readonly Forward[],
  host: { readonly python: string; readonly guest: string },
  onListener: (listener: Server, forward: Forward) => void,
): Promise<void> {
  if (forwards.length === 0) return;
  const network = await open(`/proc/${pid}/ns/net`);
  try {
    const places = forwards.map(({ address, target }) => `${address}/${target.port}`);
    const child = await spawnDetached(
      [host.python, '-I', '-S', '-B', join(host.guest, 'listen.py'), ...places],
      { cwd: '/', env: {}, stdio: ['ignore', 'ignore', 'pipe', network.fd, 'ignore', 'ipc'] },
    );
    child.on('message', (index, handle) => {
      if (handle instanceof Server) onListener(handle, forwards[Number(index)] as Forward);
    });
    const timer = setTimeout(() => killGroup(child), TIMEOUT_MS);
    const [complaint] = await Promise.all([complaintOf(child), once(child, 'exit')]);
    clearTimeout(timer);
    if (child.exitCode !== 0) {
      const reason = complaint.split('\n').at(-1) || 'it took too long';
      throw new Error(`the ports in the policy's network list could not be opened: ${reason}`);
    }
  } finally {
    await network.close();
  }
}
