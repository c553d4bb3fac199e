import { execFile } from 'node:child_process';
import { release } from 'node:os';
import { promisify } from 'node:util';
import { findOnPath } from '../../environments/executables';
import { killGroup } from '../../environments/spawn-detached';
import { StartGuard } from '../../environments/start-guard';
import { SandboxUnavailableError } from '../../sandbox.errors';
import { SYSTEM_PATH } from '../guest-command';
import { exitOf } from '../supervised-guest';
import type { Bubblewrap } from './bwrap-arguments';
import { complaintOf, configureBwrap, spawnBwrap } from './bwrap-process';
import { explainFailure, unavailable } from './bwrap-remedy';
import { systemMounts } from './host-view';
import { planMounts } from './mounts';
import { seccompFilter } from './seccomp';

const TIMEOUT_MS = 20_000;

export type Probe =
  | { readonly bwrap: Bubblewrap; readonly warnings: string[]; readonly problem?: undefined }
  | { readonly problem: string };

/** Finds bubblewrap, and proves it by making a sandbox like a worker's. Never rejects. */
export async function probeBubblewrap(): Promise<Probe> {
  try {
    const bwrap = await findBubblewrap();
    await runEmptySandbox(bwrap);
    return { bwrap, warnings: warningsFor(bwrap, release()) };
  } catch (error) {
    const { message } = error as Error;
    return {
      problem: error instanceof SandboxUnavailableError ? message : explainFailure(message),
    };
  }
}

function warningsFor({ canSizeTmpfs }: Bubblewrap, kernel: string): string[] {
  const warnings = [];
  if (!canSizeTmpfs) {
    warnings.push(
      'This bubblewrap cannot size /tmp, so what a worker writes past MCP_BOX_WORKER_TMP counts ' +
        'as its memory. Install bubblewrap 0.8 or later.',
    );
  }
  if (kernel.localeCompare('5.14', 'en', { numeric: true }) < 0) {
    warnings.push(
      `Linux ${kernel} counts MCP_BOX_WORKER_PROCESSES over all of a user's processes, not for ` +
        'each worker. Raise it, or use Linux 5.14 or later.',
    );
  }
  return warnings;
}

async function findBubblewrap(): Promise<Bubblewrap> {
  const { platform, arch, env } = process;
  const seccomp = platform === 'linux' ? seccompFilter(arch) : undefined;
  if (!seccomp) {
    const cause = `the sandbox needs Linux on x64 or arm64, and this is ${platform} on ${arch}`;
    throw new SandboxUnavailableError(unavailable(cause, 'Run MCP Box in a Linux container.'));
  }
  const path = await findProgram('bwrap', 'bubblewrap', env.PATH ?? SYSTEM_PATH);
  const { stdout: help } = await promisify(execFile)(path, ['--help'], { timeout: TIMEOUT_MS });
  return {
    path,
    seccomp,
    canSizeTmpfs: help.includes('--size'),
    canDisableUserns: help.includes('--disable-userns'),
    setpriv:
      process.getuid?.() === 0
        ? await findProgram('setpriv', 'util-linux', SYSTEM_PATH)
        : undefined,
  };
}

async function findProgram(name: string, debianPackage: string, PATH: string): Promise<string> {
  const [found] = await findOnPath(new RegExp(`^${name}$`), { PATH });
  if (found) return found;
  const remedy = `Install it, then restart the server: sudo apt-get install ${debianPackage}`;
  throw new SandboxUnavailableError(unavailable(`${name} was not found`, remedy));
}

async function runEmptySandbox(bwrap: Bubblewrap): Promise<void> {
  const sandbox = {
    mounts: planMounts(systemMounts(), []),
    tmpBytes: 4096,
    data: { bytes: 4096 },
    hosts: '',
    variables: { PATH: SYSTEM_PATH },
    command: ['true'],
  };
  const guard = new StartGuard();
  const child = await spawnBwrap(bwrap, sandbox);
  guard.add(child.pid as number);
  const timer = setTimeout(() => killGroup(child), TIMEOUT_MS);
  try {
    const [{ code, signal }, complaint] = await Promise.all([
      exitOf(child),
      complaintOf(child),
      configureBwrap(bwrap, sandbox, child),
    ]);
    if (code !== 0) throw new Error(complaint || `it ended with ${signal ?? `status ${code}`}`);
  } finally {
    clearTimeout(timer);
    // After a failure to configure it, it may still be waiting.
    killGroup(child);
    guard.delete(child.pid as number);
    guard.close();
  }
}
