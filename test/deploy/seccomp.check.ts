// npm run test:deploy. Shows that the profile is enforced, and that it has no needless exception.
import { readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { tempDirectory } from '../support/box';
import { buildImage, IMAGE, PROFILE, tryPodman } from './podman';
import { ADD_SYSTEM_TOOL, START_GREETER, SYSTEM_ANSWER, SYSTEM_TOOL } from './workloads';

interface Rule {
  comment: string;
  names: string[];
}

const directory = tempDirectory();
const profile: { syscalls: Rule[] } = JSON.parse(readFileSync(PROFILE, 'utf8'));
const isExtra = (rule: Rule) => rule.comment.startsWith("Beyond Docker's default");

/** What each extra call's absence looks like. */
const FAILURES: Record<string, RegExp> = {
  clone: /new namespace/,
  unshare: /unshare user ns/,
  mount: /make \/ slave/,
  pivot_root: /pivot_root/,
  umount2: /unmount old root/,
  sethostname: /set hostname/,
  setns: /plain TCP/,
};

function runUnder(seccomp: string, command: string[], input: string) {
  const options = ['no-new-privileges', 'unmask=ALL', 'apparmor=unconfined', `seccomp=${seccomp}`];
  const confinement = ['--cap-drop=ALL', ...options.map((option) => `--security-opt=${option}`)];
  const { stdout, stderr } = tryPodman(
    ['run', '--rm', '-i', ...confinement, IMAGE, ...command],
    input,
  );
  return stdout + stderr;
}

function callToolUnder(seccomp: string) {
  const script = `${START_GREETER}
    mcp-box serve >/dev/null 2>&1 &
    timeout 60 sh -c 'until mcp-box ls; do sleep 0.5; done' >/dev/null 2>&1 </dev/null
    ${ADD_SYSTEM_TOOL} && mcp-box call system`;
  return runUnder(seccomp, ['sh', '-c', script], SYSTEM_TOOL);
}

beforeAll(buildImage);
afterAll(() => rmSync(directory, { recursive: true }));

it('refuses calls that it omits, which work without it', () => {
  const script = `import ctypes, errno
libc = ctypes.CDLL(None, use_errno=True)
QUERY, CLONE_FILES, PTRACE_TRACEME = 0xFFFFFFFF, 0x400, 0
for name, argument in ("personality", QUERY), ("unshare", CLONE_FILES), ("ptrace", PTRACE_TRACEME):
    failed = getattr(libc, name)(argument, 0, 0, 0) == -1
    print(name, errno.errorcode[ctypes.get_errno()] if failed else "ok")
`;
  const outcome = (result: string) =>
    `personality ${result}\nunshare ${result}\nptrace ${result}\n`;
  expect(runUnder('unconfined', ['python3', '-'], script)).toBe(outcome('ok'));
  expect(runUnder(PROFILE, ['python3', '-'], script)).toBe(outcome('EPERM'));
});

it('lets a tool run', () => {
  expect(callToolUnder(PROFILE)).toContain(SYSTEM_ANSWER);
});

it.each(profile.syscalls.filter(isExtra).flatMap((rule) => rule.names))(
  'cannot do without its rule for %s',
  (name) => {
    const syscalls = profile.syscalls
      .map((rule) => ({ ...rule, names: rule.names.filter((n) => !isExtra(rule) || n !== name) }))
      .filter((rule) => rule.names.length > 0);
    const reduced = join(directory, `${name}.json`);
    writeFileSync(reduced, JSON.stringify({ ...profile, syscalls }));

    const output = callToolUnder(reduced);

    expect(output).toMatch(FAILURES[name]!);
    expect(output).not.toContain(SYSTEM_ANSWER);
  },
);
