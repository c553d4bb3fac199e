import { seccompFilter, SYSCALLS } from './seccomp';

const [ALLOW, EPERM, ENOSYS, KILL] = [0x7fff0000, 0x50001, 0x50026, 0x80000000];

/** Runs a filter as the kernel would, so that both processors are checked on either. */
function run(filter, audit, number, args = []) {
  const data = { 0: number, 4: audit, 16: args[0] ?? 0, 24: args[1] ?? 0 };
  let value = 0;
  for (let at = 0; ; at += 8) {
    const [code, operand] = [filter.readUInt16LE(at), filter.readUInt32LE(at + 4)];
    if (code === 0x06) return operand;
    if (code === 0x20) value = data[operand];
    else {
      const holds = { 0x15: value === operand, 0x25: value > operand, 0x45: value & operand }[code];
      at += 8 * filter[at + (holds ? 2 : 3)];
    }
  }
}

describe.each([
  ['x64', 0xc000003e, 0],
  ['arm64', 0xc00000b7, 1],
])('the filter for %s', (arch, audit, column) => {
  const filter = seccompFilter(arch);

  it.each([
    ['mount', [], EPERM],
    ['unshare', [], EPERM],
    ['clone', [0x3d0f00], ALLOW],
    ['clone', [0x10000011], EPERM],
    ['clone3', [], ENOSYS],
    ['memfd_create', [], ENOSYS],
    ...[1, 2, 10, 16].map((family) => ['socket', [family], ALLOW]),
    ...[17, 38, 40].map((family) => ['socket', [family], EPERM]),
    ['prlimit64', [0], ALLOW],
    ['prlimit64', [1], EPERM],
    ['ioprio_set', [1, 0], ALLOW],
    ['ioprio_set', [1, 2], EPERM],
    ['ioprio_set', [3, 0], EPERM],
    ['setpriority', [0, 0], ALLOW],
    ['setpriority', [0, 1], EPERM],
    ['setpriority', [2, 0], EPERM],
  ])('decides %s%j', (name, args, verdict) => {
    expect(run(filter, audit, SYSCALLS[name][column], args)).toBe(verdict);
  });

  it.each([
    ['socket', [1], EPERM],
    ['socket', [2], ALLOW],
    ['socket', [40], EPERM],
    ...[1, 5, 0x80801].map((type) => ['socketpair', [1, type], ALLOW]),
    ...[2, 3, 0x80002].map((type) => ['socketpair', [1, type], EPERM]),
  ])('without Unix sockets, decides %s%j', (name, args, verdict) => {
    const strict = seccompFilter(arch, { unixSockets: false });
    expect(run(strict, audit, SYSCALLS[name][column], args)).toBe(verdict);
  });

  it('allows every call that it does not list', () => {
    const listed = Object.values(SYSCALLS).map((numbers) => numbers[column]);
    const others = [...Array(500).keys()].filter((number) => !listed.includes(number));
    expect(others.filter((number) => run(filter, audit, number) !== ALLOW)).toEqual([]);
  });

  it('stops other ABIs', () => {
    expect(run(filter, 0x40000003, 1)).toBe(KILL);
    expect(run(filter, audit, 0x40000001)).toBe(EPERM);
  });
});

it('has no filter for another processor', () => expect(seccompFilter('s390x')).toBeUndefined());
