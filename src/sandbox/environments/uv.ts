import { writeFile } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import { parse, stringify } from 'smol-toml';
import { z } from 'zod';
import type { Environment } from '../../config/settings';
import { LoadError, SandboxUnavailableError } from '../sandbox.errors';
import type { Build } from './directory-cache';
import type { InstallerSettings } from './installer-settings';
import { findOnPath, runCommand } from './processes';
import { redact } from './redact';
import { isPin } from './requirement';

/** Before 0.11.15, the name of a wheel's script could make uv write a file anywhere on the host. */
const MIN_MINOR = 12;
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
  /** Offered beside what the index has. */
  readonly built?: readonly BuiltWheel[];
  /** Asks the index even where uv has its answer in the cache. */
  readonly refresh?: boolean;
}

/** A wheel that a sandbox has built, with what its metadata says. */
export interface BuiltWheel {
  /** Holds no other wheel. */
  readonly directory: string;
  readonly name: string;
  readonly version: string;
  readonly requires: readonly string[];
  readonly extras: readonly string[];
  readonly python?: string | null;
}

export interface Sdist {
  readonly name: string;
  readonly version: string;
  readonly url: string;
  readonly sha256?: string;
}

/** uv failed, and passed over versions of these packages because they have only an sdist. */
export class NoWheelError extends LoadError {
  constructor(
    message: string,
    readonly names: readonly string[],
  ) {
    super(message);
  }
}

const COMPILE = ['compile', '-', '--no-header', '--no-annotate'];
const NO_WHEEL = /Wheels are required for `([a-z0-9][a-z0-9-]*)`/g;

const lockFile = z.object({
  packages: z
    .object({
      name: z.string(),
      version: z.string(),
      sdist: z
        .object({ url: z.string(), path: z.string(), hashes: z.record(z.string(), z.string()) })
        .partial()
        .optional(),
    })
    .array()
    .default([]),
});

export async function uvResolve(
  uv: Uv,
  requirements: readonly string[],
  withDependencies = true,
): Promise<string[]> {
  const command = withDependencies ? COMPILE : [...COMPILE, '--no-deps'];
  return (await run(uv, 'resolve', command, requirements)).split('\n').filter(isPin);
}

/** The sdists that a resolution would take of those packages. None is downloaded or built. */
export async function uvFindSdists(
  uv: Uv,
  requirements: readonly string[],
  search: { names: readonly string[]; excluded: readonly Sdist[]; withDependencies: boolean },
): Promise<Sdist[]> {
  const constraints = join(uv.scratch, 'constraints.txt');
  const excluded = search.excluded.map(({ name, version }) => `${name}!=${version}\n`);
  await writeFile(constraints, excluded.join(''));
  const command = [...COMPILE, '--format=pylock.toml', '--constraints', constraints];
  if (!search.withDependencies) command.push('--no-deps');
  const lock = lockFile.parse(parse(await run(uv, 'resolve', command, requirements, search.names)));
  return lock.packages.flatMap(({ name, version, sdist }) => {
    if (!sdist || !search.names.includes(name)) return [];
    const url = sdist.url ?? pathToFileURL(resolve(uv.scratch, sdist.path ?? '')).href;
    return [{ name, version, url, sha256: sdist.hashes?.sha256 }];
  });
}

export async function uvInstall(uv: Uv, pins: readonly string[], prefix: string): Promise<void> {
  const command = ['install', '-r', '-', '--no-deps', '--link-mode=hardlink', '--prefix', prefix];
  try {
    await run(uv, 'install', command, pins);
  } catch (error) {
    if (!(error instanceof SandboxUnavailableError)) throw error;
    // With the index out of reach, uv's cache may still have them all.
    await run(uv, 'install', [...command, '--offline'], pins).catch(() => Promise.reject(error));
  }
}

/** With no index, which may have another package of the same name and version. */
export async function uvInstallBuilt(uv: Uv, wheel: BuiltWheel, prefix: string): Promise<void> {
  const { PATH, HOME, LD_LIBRARY_PATH } = uv.settings.uvEnv;
  const uvEnv = { PATH, HOME, LD_LIBRARY_PATH };
  const settings = { ...uv.settings, uvEnv, uvToml: '', uvOptions: ['--no-index'] };
  await uvInstall({ ...uv, settings, built: [wheel] }, [`${wheel.name}==${wheel.version}`], prefix);
}

/**
 * uv is restricted to wheels, so no package's code runs. It may choose an sdist for the `sources`,
 * and is told that they have no dependencies, because otherwise it would build them to find out.
 */
async function run(
  uv: Uv,
  verb: string,
  command: string[],
  lines: readonly string[],
  sources: readonly string[] = [],
): Promise<string> {
  const { executable, python, cache, scratch, settings, signal, built = [] } = uv;
  const metadata = built.map((wheel) => ({
    name: wheel.name,
    version: wheel.version,
    'requires-dist': wheel.requires,
    'requires-python': wheel.python ?? undefined,
    'provides-extras': wheel.extras,
  }));
  // A uv.toml can override --only-binary, so uv reads only one of ours, which lists the indexes.
  const config = join(scratch, 'uv.toml');
  const toml = stringify({
    ...parse(settings.uvToml),
    // Every guest has this package, so another's dependency on it is never looked up.
    'override-dependencies': ["mcp-box; python_version < '3'"],
    'dependency-metadata': [...metadata, ...sources.map((name) => ({ name }))],
  });
  await writeFile(config, toml, { mode: 0o600 });
  // Not by their paths: uv would follow the URLs among the dependencies of such a requirement.
  const links = built.map(({ directory }) => pathToFileURL(directory).href.replaceAll(',', '%2C'));
  const findLinks = [...links, settings.uvEnv.UV_FIND_LINKS].filter(Boolean).join(',');
  const options = [
    ...['--python', python, '--no-python-downloads', '--cache-dir', cache],
    ...['--config-file', config, '--no-config'],
    ...['--only-binary=:all:', '--no-sources', '--color=never', '--no-progress'],
    ...sources.map((name) => `--no-binary=${name}`),
    ...(uv.refresh ? ['--refresh'] : []),
    ...settings.uvOptions,
  ];
  const { ok, stdout, stderr } = await runCommand([executable, 'pip', ...command, ...options], {
    cwd: scratch,
    env: { ...settings.uvEnv, UV_FIND_LINKS: findLinks || undefined, UV_NO_WRAP: '1' },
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
  const names = [...reason.matchAll(NO_WHEEL)].map(([, name]) => name as string);
  if (names.length > 0) throw new NoWheelError(`${failure}:\n${reason}`, names);
  if (!INDEX_FAILURE.test(reason)) throw new LoadError(`${failure}:\n${reason}`);
  throw new SandboxUnavailableError(
    `${failure}: the package index cannot be read. Check the network, and pip's or uv's ` +
      `index, proxy and CA settings.\n${reason}`,
  );
}
