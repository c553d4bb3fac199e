import type { ChildProcess } from 'node:child_process';
import { writeFile } from 'node:fs/promises';
import { text } from 'node:stream/consumers';
import { spawnDetached } from '../../environments/spawn-detached';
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
export async function complaintOf(child: ChildProcess): Promise<string> {
  return (await text(pipeOf(child, 2)).catch(() => '')).trim();
}
