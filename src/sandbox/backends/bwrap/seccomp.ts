import { constants } from 'node:os';

const { EPERM, ENOSYS } = constants.errno;
const CLONE_NEW_ANY = 0x7e020000;
const AF_NETLINK = 16;
const AF_INET6 = 10;
const AF_UNIX = 1;
/** Set in SOCK_DGRAM and SOCK_RAW, and in neither SOCK_STREAM nor SOCK_SEQPACKET. */
const DATAGRAM_BIT = 2;
const SUPERVISOR_PID = 1;

/** A call's number on x86_64 and on aarch64. */
type Numbers = readonly [x64: number, arm64: number];

// prettier-ignore
export const SYSCALLS = {
  mount: [165, 40], umount2: [166, 39], pivot_root: [155, 41], chroot: [161, 51],
  open_tree: [428, 428], move_mount: [429, 429], fsopen: [430, 430], fsconfig: [431, 431],
  fsmount: [432, 432], fspick: [433, 433], mount_setattr: [442, 442],
  unshare: [272, 97], setns: [308, 268], clone: [56, 220], clone3: [435, 435],
  ptrace: [101, 117], process_vm_readv: [310, 270], process_vm_writev: [311, 271],
  pidfd_getfd: [438, 438], open_by_handle_at: [304, 265],
  add_key: [248, 217], request_key: [249, 218], keyctl: [250, 219],
  bpf: [321, 280], perf_event_open: [298, 241], userfaultfd: [323, 282], syslog: [103, 116],
  init_module: [175, 105], finit_module: [313, 273], delete_module: [176, 106],
  kexec_load: [246, 104], kexec_file_load: [320, 294],
  io_uring_setup: [425, 425], io_uring_enter: [426, 426], io_uring_register: [427, 427],
  memfd_create: [319, 279], memfd_secret: [447, 447],
  shmget: [29, 194], msgget: [68, 186], semget: [64, 190], mq_open: [240, 180],
  socket: [41, 198], prlimit64: [302, 261], setpriority: [141, 140], ioprio_set: [251, 30],
  sched_setscheduler: [144, 119], sched_setattr: [314, 274], sched_setaffinity: [203, 122],
  socketpair: [53, 199],
} as const satisfies Record<string, Numbers>;

type Syscall = keyof typeof SYSCALLS;

const ARCHITECTURES: Partial<Record<string, { audit: number; column: 0 | 1 }>> = {
  x64: { audit: 0xc000003e, column: 0 },
  arm64: { audit: 0xc00000b7, column: 1 },
};

// Classic BPF, over the kernel's `struct seccomp_data`.
type Instruction = readonly [code: number, ifTrue: number, ifFalse: number, operand: number];
const [LOAD, EQUALS, ABOVE, HAS_BITS, RETURN] = [0x20, 0x15, 0x25, 0x45, 0x06];
const [NUMBER_OFFSET, ARCH_OFFSET, ARGUMENTS_OFFSET] = [0, 4, 16];
const [ALLOW, ERRNO, KILL_PROCESS] = [0x7fff0000, 0x00050000, 0x80000000];
const X32_BIT = 0x40000000;

const load = (offset: number): Instruction => [LOAD, 0, 0, offset];
const loadArgument = (index: number): Instruction => load(ARGUMENTS_OFFSET + 8 * index);
const fail = (errno: number): Instruction => [RETURN, 0, 0, ERRNO | errno];
const failIf = (test: number, value: number): Instruction[] => [[test, 0, 1, value], fail(EPERM)];
const allow: Instruction = [RETURN, 0, 0, ALLOW];

const notOnSupervisor = [loadArgument(0), ...failIf(EQUALS, SUPERVISOR_PID), allow];

/** The calls that are not simply refused with EPERM. */
const SPECIAL: Partial<Record<Syscall, Instruction[]>> = {
  clone: [loadArgument(0), ...failIf(HAS_BITS, CLONE_NEW_ANY), allow],
  // Callers fall back on ENOSYS: to clone, whose flags a filter can read, and to a file in /tmp.
  clone3: [fail(ENOSYS)],
  memfd_create: [fail(ENOSYS)],
  io_uring_setup: [fail(ENOSYS)],
  // Some families, such as AF_VSOCK, are not confined by a network namespace.
  socket: [loadArgument(0), [EQUALS, 2, 0, AF_NETLINK], ...failIf(ABOVE, AF_INET6), allow],
  socketpair: [allow],
  // The supervisor enforces the memory limit, so it must not be starved.
  prlimit64: notOnSupervisor,
  sched_setscheduler: notOnSupervisor,
  sched_setattr: notOnSupervisor,
  sched_setaffinity: notOnSupervisor,
  // Allowed only on the calling process. Under fresh isolation, a change to the parent would reach
  // later calls.
  ioprio_set: [loadArgument(0), ...failIf(ABOVE, 1), loadArgument(1), ...failIf(ABOVE, 0), allow],
  setpriority: [
    loadArgument(0),
    ...failIf(ABOVE, 0),
    loadArgument(1),
    ...failIf(EQUALS, SUPERVISOR_PID),
    allow,
  ],
};

/**
 * A Unix socket's file leads to its server from any namespace, even through a read-only mount, and
 * a filter cannot read the address. A pair of datagram sockets could still send to one.
 */
const WITHOUT_UNIX_SOCKETS: typeof SPECIAL = {
  ...SPECIAL,
  socket: [loadArgument(0), ...failIf(EQUALS, AF_UNIX), ...(SPECIAL.socket ?? [])],
  socketpair: [loadArgument(1), ...failIf(HAS_BITS, DATAGRAM_BIT), allow],
};

/** The filter for bwrap's `--seccomp`, or nothing for a processor that we have no table for. */
export function seccompFilter(arch: string, { unixSockets = true } = {}): Buffer | undefined {
  const target = ARCHITECTURES[arch];
  if (!target) return undefined;
  const rules = Object.entries(SYSCALLS).flatMap(([name, numbers]): Instruction[] => {
    const body = (unixSockets ? SPECIAL : WITHOUT_UNIX_SOCKETS)[name as Syscall] ?? [fail(EPERM)];
    return [[EQUALS, 0, body.length, numbers[target.column]], ...body];
  });
  const program: Instruction[] = [
    // Another ABI has other numbers, and would slip past every rule.
    load(ARCH_OFFSET),
    [EQUALS, 1, 0, target.audit],
    [RETURN, 0, 0, KILL_PROCESS],
    load(NUMBER_OFFSET),
    ...failIf(HAS_BITS, X32_BIT),
    ...rules,
    allow,
  ];
  return Buffer.concat(program.map(encode));
}

function encode([code, ifTrue, ifFalse, operand]: Instruction): Buffer {
  const bytes = Buffer.alloc(8);
  bytes.writeUInt16LE(code, 0);
  bytes.writeUInt8(ifTrue, 2);
  bytes.writeUInt8(ifFalse, 3);
  bytes.writeUInt32LE(operand, 4);
  return bytes;
}
