import { join } from 'node:path';
import type { Environment } from '../../config/settings';
import { SandboxUnavailableError } from '../sandbox.errors';
import type { Build } from './directory-cache';
import { findOnPath } from './executables';
import type { InstallerSettings } from './installer-settings';
import { redact } from './redact';
import { runCommand } from './run-command';

const MIN_MINOR = 8;
export const UV_REQUIREMENT = `uv>=0.${MIN_MINOR},<1`;

const NO_PIP = 'no pip';
/** Runs pip, installed or not: it also works from the wheel that ensurepip or a distro keeps. */
const RUN_PIP = `
import glob, importlib.util, os, runpy, sys, sysconfig
for directory in (
    os.path.join(sysconfig.get_path("stdlib"), "ensurepip", "_bundled"),
    sysconfig.get_config_var("WHEEL_PKG_DIR") or "/usr/share/python-wheels",
):
    sys.path += glob.glob(os.path.join(glob.escape(directory), "pip-*.whl"))
if not importlib.util.find_spec("pip"):
    sys.exit("${NO_PIP}")
runpy.run_module("pip", run_name="__main__", alter_sys=True)
`;

/** The first uv on `PATH` that runs and is recent enough. */
export async function findUv(env: Environment, signal: AbortSignal): Promise<string | undefined> {
  for (const uv of await findOnPath(/^uv$/, env)) {
    const { stdout } = await runCommand([uv, '--version'], { cwd: '/', env, signal });
    const [, major, minor] = /^uv (\d+)\.(\d+)/.exec(stdout) ?? [];
    if (Number(major) > 0 || Number(minor) >= MIN_MINOR) return uv;
  }
  return undefined;
}

/** Where `fetchUv` leaves the program. */
export function uvIn(directory: string): string {
  return join(directory, 'bin', 'uv');
}

/** Installs uv's wheel from the package index. */
export async function fetchUv(
  python: string,
  settings: InstallerSettings,
  { output, scratch }: Build,
  signal: AbortSignal,
): Promise<void> {
  const options = ['--quiet', '--no-input', '--no-cache-dir', '--no-deps', '--only-binary=:all:'];
  const { ok, stderr } = await runCommand(
    [python, '-I', '-c', RUN_PIP, 'install', ...options, '--target', output, UV_REQUIREMENT],
    { cwd: scratch, env: { ...settings.pipEnv, TMPDIR: scratch }, signal },
  );
  if (ok) return;
  throw new SandboxUnavailableError(
    stderr.trim() === NO_PIP
      ? `Requirements are installed by uv, which is not on PATH, and ${python} has no pip to ` +
          'fetch it with. Put uv on PATH, or on Debian run: sudo apt-get install python3-pip-whl'
      : `Requirements are installed by uv, which is not on PATH and could not be fetched. Put ` +
          `${UV_REQUIREMENT} on PATH, or check pip's index settings.\n${redact(stderr.trim())}`,
  );
}
