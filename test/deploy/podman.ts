import { spawnSync } from 'node:child_process';
import { resolve } from 'node:path';
import { BASE_IMAGE } from '../docker/deployment';

export const ROOT = resolve(__dirname, '..', '..');
export const PROFILE = resolve(ROOT, 'deploy/seccomp.json');
export const IMAGE = 'localhost/mcp-box-test';

/** A user namespace like a pod's: the container's root is nobody on this machine. */
export const FIRST_ID = 200_000;
export const USER_NAMESPACE = ['uid', 'gid'].map((id) => `--${id}map=0:${FIRST_ID}:65536`);

export function tryPodman(args: string[], input?: string) {
  return spawnSync('podman', args, {
    cwd: ROOT,
    input,
    encoding: 'utf8',
    timeout: 900_000,
    maxBuffer: 2 ** 26,
  });
}

export function podman(args: string[], input?: string) {
  const { status, stdout, stderr, error } = tryPodman(args, input);
  if (status === 0) return stdout.trim();
  throw new Error(`podman ${args.join(' ')}: ${error?.message ?? status}\n${stdout}\n${stderr}`);
}

export function buildImage() {
  podman(['build', '--build-arg', `BASE_IMAGE=${BASE_IMAGE}`, '--tag', IMAGE, '.']);
}
