// What ties the files of deploy/ to each other and to the server. scripts/check-deploy.sh checks their syntax.
import { readFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { parse } from 'yaml';

const read = (path: string) => readFileSync(resolve(__dirname, '../..', path), 'utf8');

describe('the seccomp profile', () => {
  const profile = JSON.parse(read('deploy/seccomp.json'));
  const allowing: any[] = profile.syscalls.filter((rule: any) => rule.action === 'SCMP_ACT_ALLOW');
  const [extra, usual] = [true, false].map((isExtra) =>
    allowing.filter((rule) => rule.comment.startsWith("Beyond Docker's default") === isExtra),
  ) as [any[], any[]];

  it('is the one that Compose uses, and refuses what it does not name', () => {
    const { security_opt } = parse(read('docker-compose.yml')).services['mcp-box'];
    expect(security_opt.filter((option: string) => option.startsWith('seccomp'))).toEqual([
      'seccomp=./deploy/seccomp.json',
    ]);
    expect(profile.defaultAction).toBe('SCMP_ACT_ERRNO');
  });

  it('has only the exceptions that seccomp.check.ts shows to be needed', () => {
    expect(extra.flatMap((rule) => rule.names).join(' ')).toBe(
      'clone unshare mount pivot_root umount2 sethostname setns',
    );
  });

  it('otherwise allows no call that reaches namespaces, other processes or the kernel itself', () => {
    const dangerous =
      /mount|module|kexec|keyctl|_key|^(bpf|io_uring|perf_|ptrace|process_vm|userfault|unshare|setns|clone|socket$|chroot|open_(tree|by)|fs(open|config|pick)|reboot|swap|syslog)/;
    const unconditional = usual.filter((rule) => !rule.args).flatMap((rule) => rule.names);
    expect(unconditional.filter((name) => dangerous.test(name))).toEqual([]);
  });

  // containerd reads the OCI format alone, and would allow a call whose condition it cannot read.
  it("has none of Docker's own conditions", () => {
    expect(profile.syscalls.filter((rule: any) => rule.includes ?? rule.excludes)).toEqual([]);
  });
});

describe('the time to stop', () => {
  const numberIn = (path: string, pattern: RegExp) => Number(pattern.exec(read(path))![1]);
  const cleanUp = numberIn('src/bootstrap/shutdown.ts', /CLEAN_UP_SECONDS = (\d+)/);

  it("fits a pod's grace period", () => {
    const base = 'deploy/kubernetes/base';
    const drain = numberIn(`${base}/kustomization.yaml`, /MCP_BOX_SHUTDOWN_TIMEOUT=(\d+)/);
    const pod = parse(read(`${base}/statefulset.yaml`)).spec.template.spec;
    const delay = pod.containers[0].lifecycle.preStop.sleep.seconds;
    expect(pod.terminationGracePeriodSeconds).toBeGreaterThan(delay + drain + cleanUp);
  });

  it("fits the unit's timeout", () => {
    const drain = numberIn('.env.example', /MCP_BOX_SHUTDOWN_TIMEOUT=(\d+)/);
    const timeout = numberIn('deploy/systemd/mcp-box.service', /^TimeoutStopSec=(\d+)/m);
    expect(timeout).toBeGreaterThan(drain + cleanUp);
  });
});

it('names only settings that the server has', () => {
  const files = [
    'base/kustomization',
    'base/statefulset',
    'bwrap/kustomization',
    'e2b/kustomization',
  ]
    .map((name) => `deploy/kubernetes/${name}.yaml`)
    .concat('deploy/systemd/mcp-box.service');
  const setting = /\b(?:MCP_BOX|SANDBOX|STORE|DATABASE|E2B)_[A-Z_]+/g;
  const known = read('.env.example').match(setting);
  expect(known).toEqual(
    expect.arrayContaining(files.flatMap((file) => read(file).match(setting)!)),
  );
});
