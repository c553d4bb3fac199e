import type { ChildProcess } from 'node:child_process';
import { once } from 'node:events';
import { open, writeFile } from 'node:fs/promises';
import { Server } from 'node:net';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import type { Forward } from '../../egress/forwards';
import { killGroup, spawnDetached } from '../../environments/processes';
import { GUEST_STDIO, pipeOf } from '../supervised-guest';
import {
  type Bubblewrap,
  bwrapCommand,
  bwrapOptions,
  FD,
  generatedFiles,
  GUEST_ID,
  type Sandbox,
} from './bwrap-arguments';

const ID_MAP = `0 0 1\n${GUEST_ID} ${GUEST_ID} 1\n`;

export function spawnBwrap(bwrap: Bubblewrap, sandbox: Sandbox): Promise<ChildProcess> {
  const pipes = Array<'pipe'>(FD.firstFile + generatedFiles(sandbox).length - FD.info).fill('pipe');
  return spawnDetached(bwrapCommand(bwrap, sandbox), {
    cwd: '/',
    env: {},
    stdio: [...GUEST_STDIO, 'ipc', ...pipes],
  });
}

/**
 * Gives a new bwrap process all that it waits for, and returns the id of the sandbox's first
 * process. If it fails by itself there is none, and its stderr says why.
 */
export async function configureBwrap(
  bwrap: Bubblewrap,
  sandbox: Sandbox,
  child: ChildProcess,
): Promise<number | undefined> {
  const send = (descriptor: number, content: string | Buffer): void => {
    const pipe = pipeOf(child, descriptor);
    pipe.end(content, () => pipe.destroy());
  };
  send(FD.options, `${bwrapOptions(bwrap, sandbox).join('\0')}\0`);
  send(FD.seccomp, bwrap.seccomp);
  generatedFiles(sandbox).forEach(([, content], index) => send(FD.firstFile + index, content));
  try {
    const [, pid] = /"child-pid": *(\d+)/.exec(await text(pipeOf(child, FD.info))) ?? [];
    if (!pid) return undefined;
    if (bwrap.setpriv) {
      await writeFile(`/proc/${pid}/uid_map`, ID_MAP);
      await writeFile(`/proc/${pid}/gid_map`, ID_MAP);
    }
    // Where the machine runs out of memory, workers should go first. Not every container lets us.
    await writeFile(`/proc/${pid}/oom_score_adj`, '1000').catch(() => undefined);
    return Number(pid);
  } finally {
    send(FD.idsMapped, '\n');
  }
}

/** What a sandbox that did not start wrote to stderr. */
export async function stderrOf(child: ChildProcess): Promise<string> {
  return (await text(pipeOf(child, 2)).catch(() => '')).trim();
}

const TIMEOUT_MS = 20_000;

/**
 * Listens at each forward's address in the network of a sandbox that has yet to run untrusted code.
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
    const addresses = forwards.map(({ address, target }) => `${address}/${target.port}`);
    const child = await spawnDetached(
      [host.python, '-I', '-S', '-B', join(host.guest, 'listen.py'), ...addresses],
      { cwd: '/', env: {}, stdio: ['ignore', 'ignore', 'pipe', network.fd, 'ignore', 'ipc'] },
    );
    child.on('message', (index, handle) => {
      if (handle instanceof Server) onListener(handle, forwards[Number(index)] as Forward);
    });
    const timer = setTimeout(() => killGroup(child), TIMEOUT_MS);
    const [stderr] = await Promise.all([stderrOf(child), once(child, 'exit')]);
    clearTimeout(timer);
    if (child.exitCode !== 0) {
      const reason = stderr.split('\n').at(-1) || 'it took too long';
      throw new Error(`the ports in the policy's network list could not be opened: ${reason}`);
    }
  } finally {
    await network.close();
  }
}
