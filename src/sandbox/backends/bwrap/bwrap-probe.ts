import { execFile } from 'node:child_process';
import { release } from 'node:os';
import { promisify } from 'node:util';
import { findOnPath, killGroup, StartGuard, SYSTEM_PATH } from '../../environments/processes';
import { SandboxUnavailableError } from '../../sandbox.errors';
import type { BackendStatus } from '../sandbox-backend';
import { exitOf } from '../supervised-guest';
import { type Bubblewrap, configureBwrap, spawnBwrap, stderrOf } from './bwrap-process';
import { planMounts, systemMounts } from './mounts';
import { seccompFilter } from './seccomp';

const TIMEOUT_MS = 20_000;

export interface Probe extends BackendStatus {
  /** Absent where there is a problem. */
  readonly bwrap?: Bubblewrap;
}

/** Finds bubblewrap, and tests it by creating a sandbox like a worker's. Never rejects. */
export async function probeBubblewrap(): Promise<Probe> {
  try {
    const bwrap = await findBubblewrap();
    await runEmptySandbox(bwrap);
    return { name: 'bwrap', bwrap, warnings: warningsFor(bwrap, release()) };
  } catch (error) {
    const { message } = error as Error;
    const problem = error instanceof SandboxUnavailableError ? message : explainFailure(message);
    return { name: 'bwrap', problem, warnings: [] };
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
  const seccompWithMounts = seccompFilter(arch, { unixSockets: false });
  if (!seccomp || !seccompWithMounts) {
    const cause = `the sandbox needs Linux on x64 or arm64, and this is ${platform} on ${arch}`;
    throw new SandboxUnavailableError(unavailable(cause, 'Run MCP Box in a Linux container.'));
  }
  const path = await findProgram('bwrap', 'bubblewrap', env.PATH ?? SYSTEM_PATH);
  const { stdout: help } = await promisify(execFile)(path, ['--help'], { timeout: TIMEOUT_MS });
  const isRoot = process.getuid?.() === 0;
  const setpriv = isRoot ? await findProgram('setpriv', 'util-linux', SYSTEM_PATH) : undefined;
  return {
    path,
    seccomp,
    seccompWithMounts,
    setpriv,
    canDisableUserns: help.includes('--disable-userns'),
    canSizeTmpfs: help.includes('--size'),
    canBindDescriptors: help.includes('--bind-fd'),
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
    variables: { PATH: SYSTEM_PATH },
    command: ['true'],
  };
  const guard = new StartGuard();
  const child = await spawnBwrap(bwrap, sandbox);
  guard.add(child.pid as number);
  const timer = setTimeout(() => killGroup(child), TIMEOUT_MS);
  try {
    const [{ code, signal }, stderr] = await Promise.all([
      exitOf(child),
      stderrOf(child),
      configureBwrap(bwrap, sandbox, child),
    ]);
    if (code !== 0) throw new Error(stderr || `it ended with ${signal ?? `status ${code}`}`);
  } finally {
    clearTimeout(timer);
    // After a failure to configure it, it may still be waiting.
    killGroup(child);
    guard.delete(child.pid as number);
    guard.close();
  }
}

const OPT_OUT = 'SANDBOX_MODE=local runs tools with no isolation instead.';
const IN_DOCKER = 'In Docker, run with --security-opt';

const REMEDIES: readonly (readonly [symptom: RegExp, remedy: string])[] = [
  [
    /\/[ug]id_map/,
    'As root, the server needs CAP_SETUID, CAP_SETGID and uid 65534. Run it as an ordinary user.',
  ],
  [
    /setting up uid map|RTM_NEW(ADDR|LINK)/,
    'On Ubuntu 24.04 and later, load the AppArmor profile bwrap-userns-restrict, which 24.04 has ' +
      'in the package apparmor-profiles. Failing that, or for Docker, lift the restriction on user ' +
      'namespaces for every program: put kernel.apparmor_restrict_unprivileged_userns=0 in ' +
      '/etc/sysctl.d/60-mcp-box.conf on the host, and run "sudo sysctl --system".',
  ],
  [
    /mount proc/,
    `${IN_DOCKER} systempaths=unconfined. In Kubernetes, set procMount: Unmasked. Under systemd, ` +
      'turn off ProtectKernelTunables, ProtectKernelLogs and ProtectHostname.',
  ],
  [/make \/ slave|mount tmpfs|pivot_root/, `${IN_DOCKER} apparmor=unconfined.`],
  [
    /namespace/,
    `${IN_DOCKER} seccomp=deploy/seccomp.json. Elsewhere, allow user namespaces with the ` +
      'sysctls user.max_user_namespaces and kernel.unprivileged_userns_clone.',
  ],
  [/Unknown option/, 'Install bubblewrap 0.8 or later.'],
];

function unavailable(cause: string, remedy: string): string {
  return `Tools cannot run: ${cause}. ${remedy} (See docs/reference/sandbox.md. ${OPT_OUT})`;
}

/** Turns bwrap's stderr into a message that says what to change. */
export function explainFailure(stderr: string): string {
  const [, remedy = 'Check that this user may create user namespaces.'] =
    REMEDIES.find(([symptom]) => symptom.test(stderr)) ?? [];
  return unavailable(`bubblewrap could not make a sandbox (${stderr})`, remedy);
}
