import { isWithin, type Mount, mountArguments } from './mounts';

/** What this machine's bubblewrap can do, and how it must be run. */
export interface Bubblewrap {
  readonly path: string;
  readonly seccomp: Buffer;
  readonly canSizeTmpfs: boolean;
  readonly canDisableUserns: boolean;
  /** Present where the server is root, and the guest must be made someone else. */
  readonly setpriv?: string;
}

export interface Sandbox {
  readonly mounts: readonly Mount[];
  readonly tmpBytes: number;
  /** The host's directory for `/data`, or the size of a scratch one. */
  readonly data: { readonly directory: string } | { readonly bytes: number };
  /** Lines for /etc/hosts. */
  readonly hosts: string;
  readonly variables: Readonly<Record<string, string>>;
  readonly command: readonly string[];
}

/** The guest's uid and gid inside the sandbox, and on the host too where the server is root. */
export const GUEST_ID = 65534;

/** Descriptors after the guest's own. The IPC channel's number is also in box_start/egress.py. */
export const FD = { ipc: 5, info: 6, seccomp: 7, idsMapped: 8, options: 9, firstFile: 10 } as const;

/** Stand-ins for the host's files, which would give away its users and its network. */
export function generatedFiles({ hosts }: Sandbox): [path: string, content: string][] {
  return Object.entries({
    '/etc/passwd': `tool:x:${GUEST_ID}:${GUEST_ID}::/tmp:/bin/sh\n`,
    '/etc/group': `tool:x:${GUEST_ID}:\n`,
    '/etc/hosts': `${hosts}127.0.0.1 localhost sandbox\n::1 localhost\n`,
  });
}

/**
 * The options follow on a descriptor, so bwrap makes nothing until the server is ready to clean up
 * after it. Should they never come, it fails to find the command in an empty root.
 */
export function bwrapCommand(bwrap: Bubblewrap, { command }: Sandbox): [string, ...string[]] {
  return [bwrap.path, '--args', String(FD.options), '--', ...dropRootCommand(bwrap), ...command];
}

export function bwrapOptions(bwrap: Bubblewrap, sandbox: Sandbox): string[] {
  const { data } = sandbox;
  const scratch = (path: string, bytes = sandbox.tmpBytes): (string | number)[] => [
    '--perms',
    '1777',
    ...(bwrap.canSizeTmpfs ? ['--size', bytes] : []),
    '--tmpfs',
    path,
  ];
  return [
    ['--unshare-all', '--unshare-user', '--hostname', 'sandbox'],
    ['--as-pid-1', '--die-with-parent', '--new-session'],
    ['--info-fd', FD.info, '--seccomp', FD.seccomp, '--cap-drop', 'ALL'],
    identityArguments(bwrap),
    ['--proc', '/proc', '--dev', '/dev', ...scratch('/dev/shm'), ...scratch('/tmp')],
    'directory' in data ? ['--bind', data.directory, '/data'] : scratch('/data', data.bytes),
    // Left to itself, bwrap may make a mount point's parents private to root.
    parentsOf(sandbox.mounts).flatMap((path) => ['--perms', '0755', '--dir', path]),
    mountArguments(sandbox.mounts),
    generatedFiles(sandbox).flatMap(([path], index) => [
      '--perms',
      '0644',
      '--file',
      FD.firstFile + index,
      path,
    ]),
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
  if (setpriv) {
    const capabilities = ['CAP_SETUID', 'CAP_SETGID', 'CAP_SETPCAP'];
    return [
      '--userns-block-fd',
      FD.idsMapped,
      ...capabilities.flatMap((name) => ['--cap-add', name]),
    ];
  }
  return ['--uid', GUEST_ID, '--gid', GUEST_ID, ...(canDisableUserns ? ['--disable-userns'] : [])];
}

function dropRootCommand({ setpriv }: Bubblewrap): string[] {
  if (!setpriv) return [];
  const identity = [`--reuid=${GUEST_ID}`, `--regid=${GUEST_ID}`, '--clear-groups'];
  return [setpriv, ...identity, '--inh-caps=-all', '--bounding-set=-all', '--pdeathsig=keep', '--'];
}

function parentsOf(mounts: readonly Mount[]): string[] {
  const parents = mounts.flatMap(({ path }) =>
    [...path.matchAll(/(?<=.)\//g)].map(({ index }) => path.slice(0, index)),
  );
  const isMounted = (parent: string): boolean => mounts.some(({ path }) => isWithin(parent, path));
  return [...new Set(parents)].filter((parent) => parent !== '/tmp' && !isMounted(parent));
}
