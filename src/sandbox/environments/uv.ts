import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { Environment } from '../../config/settings';
import { LoadError, SandboxUnavailableError } from '../sandbox.errors';
import type { Build } from './directory-cache';
import type { InstallerSettings } from './installer-settings';
import { findOnPath, runCommand } from './processes';
import { redact } from './redact';
import { isPin } from './requirement';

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

const INDEX_FAILURE = /Failed to fetch|error sending request|Failed to read `--find-links`/;
const DISK_FULL = /No space left on device|Dis[ck] quota exceeded/;

export interface Uv {
  readonly executable: string;
  readonly python: string;
  readonly cache: string;
  /** A private directory to run in. */
  readonly scratch: string;
  readonly settings: InstallerSettings;
  readonly signal: AbortSignal;
}

export async function uvResolve(uv: Uv, requirements: string[]): Promise<string[]> {
  const command = ['compile', '-', '--no-header', '--no-annotate'];
  return (await run(uv, 'resolve', command, requirements)).split('\n').filter(isPin);
}

export async function uvInstall(uv: Uv, pins: string[], target: string): Promise<void> {
  const command = ['install', '-r', '-', '--no-deps', '--link-mode=hardlink', '--target', target];
  await run(uv, 'install', command, pins);
}

/** uv is held to wheels from the index, so that no package's code runs. */
async function run(uv: Uv, verb: string, command: string[], lines: string[]): Promise<string> {
  const { executable, python, cache, scratch, settings, signal } = uv;
  // A uv.toml can override --only-binary, so uv reads only one of ours, which lists the indexes.
  const config = join(scratch, 'uv.toml');
  await writeFile(config, settings.uvToml, { mode: 0o600 });
  const options = [
    ...['--python', python, '--no-python-downloads', '--cache-dir', cache],
    ...['--config-file', config, '--no-config'],
    ...['--only-binary=:all:', '--no-sources', '--color=never', '--no-progress'],
    ...settings.uvOptions,
  ];
  const { ok, stdout, stderr } = await runCommand([executable, 'pip', ...command, ...options], {
    cwd: scratch,
    env: { ...settings.uvEnv, UV_NO_WRAP: '1' },
    input: lines.join('\n'),
    signal,
  });
  if (ok) return stdout;

  const failure = `Cannot ${verb} ${lines.join(', ')}`;
  const reason = redact(stderr.trim());
  if (DISK_FULL.test(reason)) {
    throw new SandboxUnavailableError(
      `${failure}: the disk is full. Free some disk space.\n${reason}`,
    );
  }
  if (!INDEX_FAILURE.test(reason)) throw new LoadError(`${failure}:\n${reason}`);
  throw new SandboxUnavailableError(
    `${failure}: the package index cannot be read. Check the network, and pip's or uv's ` +
      `index, proxy and CA settings.\n${reason}`,
  );
}
