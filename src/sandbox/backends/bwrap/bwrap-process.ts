import type { ChildProcess } from 'node:child_process';
import { writeFile } from 'node:fs/promises';
import { text } from 'node:stream/consumers';
import { spawnDetached } from '../../environments/processes';
import { GUEST_STDIO, pipeOf } from '../supervised-guest';
import { isWithin, type Mount, mountArguments } from './mounts';

/** What this machine's bubblewrap can do, and how it must be run. */
export interface Bubblewrap {
  readonly path: string;
  readonly seccomp: Buffer;
  /** For a sandbox with a policy's mounts. */
  readonly seccompWithMounts: Buffer;
  readonly canSizeTmpfs: boolean;
  readonly canDisableUserns: boolean;
  readonly canBindDescriptors: boolean;
  /** Set when the server is root, and the guest must switch to another user. */
  readonly setpriv?: string;
}

/** One of a policy's mounts, as an open directory of the server's. */
export interface OpenMount {
  readonly descriptor: number;
  /** In the sandbox. */
  readonly path: string;
  readonly writable: boolean;
}

export interface Sandbox {
  readonly mounts: readonly Mount[];
  readonly hostMounts?: readonly OpenMount[];
  readonly tmpBytes: number;
  /** The host's directory for `/data`, or the size of a scratch one. */
  readonly data: { readonly directory: string } | { readonly bytes: number };
  /** Further files, by path. */
  readonly files?: Readonly<Record<string, string>>;
  readonly variables: Readonly<Record<string, string>>;
  readonly command: readonly string[];
}

/** The guest's uid and gid inside the sandbox, and on the host too where the server is root. */
export const GUEST_ID = 65534;

/** Descriptors after the guest's own. The IPC channel's number is also in box_start/egress.py. */
const FD = { ipc: 5, info: 6, seccomp: 7, idsMapped: 8, options: 9, firstFile: 10 } as const;

/** Generated replacements for host files that would reveal the host's users and network. */
function generatedFiles({ files }: Sandbox): [path: string, content: string][] {
  return Object.entries({
    '/etc/passwd': `tool:x:${GUEST_ID}:${GUEST_ID}::/tmp:/bin/sh\nroot:x:0:0::/root:/bin/sh\n`,
    '/etc/group': `tool:x:${GUEST_ID}:\nroot:x:0:\n`,
    ...files,
  });
}

function bwrapOptions(bwrap: Bubblewrap, sandbox: Sandbox): string[] {
  const { data, hostMounts = [] } = sandbox;
  const size = (bytes: number): string[] => (bwrap.canSizeTmpfs ? ['--size', `${bytes}`] : []);
  const scratch = (path: string, bytes = sandbox.tmpBytes): string[] =>
    ['--perms', '1777'].concat(size(bytes), '--tmpfs', path);
  const files = generatedFiles(sandbox).map(([path], index) => [FD.firstFile + index, path]);
  return [
    ['--unshare-all', '--unshare-user', '--hostname', 'sandbox'],
    ['--as-pid-1', '--die-with-parent', '--new-session'],
    ['--info-fd', FD.info, '--seccomp', FD.seccomp, '--cap-drop', 'ALL'],
    identityArguments(bwrap),
    ['--proc', '/proc', '--dev', '/dev', ...scratch('/dev/shm'), ...scratch('/tmp')],
    'directory' in data ? ['--bind', data.directory, '/data'] : scratch('/data', data.bytes),
    // Left to itself, bwrap may make a mount point's parents private to root.
    parentsOf([...sandbox.mounts, ...hostMounts]).flatMap((path) => [
      '--perms',
      '0755',
      '--dir',
      path,
    ]),
    mountArguments(sandbox.mounts),
    hostMounts.flatMap(({ path, writable }, index) => [
      writable ? '--bind-fd' : '--ro-bind-fd',
      FD.firstFile + files.length + index,
      path,
    ]),
    files.flatMap((file) => ['--perms', '0644', '--file', ...file]),
    // A writable /proc would let the worker rewrite its supervisor through /proc/1/mem.
    ['/proc', '/dev', '/'].flatMap((path) => ['--remount-ro', path]),
    ['--chdir', '/data', '--clearenv'],
    Object.entries(sandbox.variables).flatMap((variable) => ['--setenv', ...variable]),
  ]
    .flat()
    .map(String);
}

/**
 * The kernel exempts root from the process limit, whatever it is called inside a namespace. So
 * root builds the sandbox, which lets it reach directories that only it may enter, and `setpriv`
 * then becomes a user that the server has mapped in. bwrap cannot combine that with
 * `--disable-userns`; the seccomp filter refuses new namespaces either way.
 */
function identityArguments({ setpriv, canDisableUserns }: Bubblewrap): (string | number)[] {
  const capabilities = ['SETUID', 'SETGID', 'SETPCAP'].flatMap((name) => [
    '--cap-add',
    `CAP_${name}`,
  ]);
  if (setpriv) return ['--userns-block-fd', FD.idsMapped, ...capabilities];
  return ['--uid', GUEST_ID, '--gid', GUEST_ID, ...(canDisableUserns ? ['--disable-userns'] : [])];
}

function dropRootCommand({ setpriv }: Bubblewrap): string[] {
  if (!setpriv) return [];
  const identity = [`--reuid=${GUEST_ID}`, `--regid=${GUEST_ID}`, '--clear-groups'];
  return [setpriv, ...identity, '--inh-caps=-all', '--bounding-set=-all', '--pdeathsig=keep', '--'];
}

function parentsOf(mounts: readonly { path: string }[]): string[] {
  const parents = mounts.flatMap(({ path }) =>
    [...path.matchAll(/(?<=.)\//g)].map(({ index }) => path.slice(0, index)),
  );
  const isMounted = (parent: string): boolean => mounts.some(({ path }) => isWithin(parent, path));
  return [...new Set(parents)].filter((parent) => parent !== '/tmp' && !isMounted(parent));
}

const ID_MAP = `0 0 1\n${GUEST_ID} ${GUEST_ID} 1\n`;

/**
 * The options are sent later on a descriptor, so bwrap creates nothing until the server is ready to
 * clean up. If they never arrive, bwrap fails to find the command in an empty root.
 */
export function spawnBwrap(bwrap: Bubblewrap, sandbox: Sandbox): Promise<ChildProcess> {
  const pipes = Array<'pipe'>(FD.firstFile + generatedFiles(sandbox).length - FD.info).fill('pipe');
  const command = [...dropRootCommand(bwrap), ...sandbox.command];
  return spawnDetached([bwrap.path, '--args', String(FD.options), '--', ...command], {
    cwd: '/',
    env: {},
    stdio: [
      ...GUEST_STDIO,
      'ipc',
      ...pipes,
      ...(sandbox.hostMounts ?? []).map((each) => each.descriptor),
    ],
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
  send(FD.seccomp, sandbox.hostMounts?.length ? bwrap.seccompWithMounts : bwrap.seccomp);
  generatedFiles(sandbox).forEach(([, content], index) => send(FD.firstFile + index, content));
  try {
    const [, pid] = /"child-pid": *(\d+)/.exec(await text(pipeOf(child, FD.info))) ?? [];
    if (!pid) return undefined;
    if (bwrap.setpriv) {
      await writeFile(`/proc/${pid}/uid_map`, ID_MAP);
      await writeFile(`/proc/${pid}/gid_map`, ID_MAP);
    }
    // If the machine runs out of memory, the kernel should kill workers first. Some containers forbid this.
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
