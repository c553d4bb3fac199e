import { resolve } from 'node:path';
import { z } from 'zod';
import { attempt } from '../../common/attempt';
import { definitions } from '../../config/definitions';
import type { Environment } from '../../config/settings';
import { SandboxUnavailableError } from '../sandbox.errors';
import { findOnPath, runCommand } from './processes';

const MIN_MINOR = 10;
const SETTING = definitions.sandbox.python.name;

const description = z.object({
  /** The real path of the base interpreter. */
  path: z.string(),
  roots: z.array(z.string()),
  minor: z.number(),
  /** Such as `3.12.1`. */
  version: z.string(),
  /** Where a virtual environment keeps its packages, relative to it. */
  sitePackages: z.string(),
  /** What decides which wheels fit: version, ABI, machine and C library. */
  abi: z.string(),
});
export type Interpreter = z.infer<typeof description>;

// A venv made with --copies has no link to its base, and before 3.11 does not name it either.
const PROBE = `
import json, os, platform, sys, sysconfig
path = sys.executable
if sys.prefix != sys.base_prefix and not os.path.islink(path):
    name = "python" + sysconfig.get_config_var("LDVERSION")
    path = os.path.join(sys.base_exec_prefix, "bin", name)
path = os.path.realpath(path)
roots = sorted({os.path.realpath(root) for root in (sys.base_prefix, sys.base_exec_prefix)})
if not any(path.startswith(os.path.join(root, "")) for root in roots):
    roots.append(os.path.dirname(path))
abi = [platform.python_version(), sysconfig.get_config_var("SOABI"), platform.machine()]
abi = " ".join(map(str, abi + list(platform.libc_ver())))
print(json.dumps({
    "path": path, "roots": roots, "minor": sys.version_info[1], "abi": abi,
    "version": "%d.%d.%d" % sys.version_info[:3],
    "sitePackages": sysconfig.get_path("purelib", "posix_prefix", {"base": "."}),
}))
`;

/** Resolves to nothing where the program is not Python 3. */
export async function probeInterpreter(
  program: string,
  env: Environment,
  signal: AbortSignal,
): Promise<Interpreter | undefined> {
  // Run from the root, so that a project's .python-version does not steer a shim.
  const { stdout } = await runCommand([program, '-I', '-c', PROBE], { cwd: '/', env, signal });
  const lastLine = stdout.trim().split('\n').at(-1) ?? '';
  return attempt(() => description.parse(JSON.parse(lastLine)));
}

export function isSupported({ minor }: Interpreter): boolean {
  return minor >= MIN_MINOR;
}

/** The configured Python, else the first suitable one on `PATH`, behind any shim or venv. */
export async function findInterpreter(
  configured: string | undefined,
  env: Environment,
  signal: AbortSignal,
): Promise<Interpreter> {
  const candidates = configured
    ? [configured.includes('/') ? resolve(configured) : configured]
    : [...(await findOnPath(/^python3$/, env)), ...(await findOnPath(/^python3\.[1-9]\d$/, env))];

  let problem = 'cannot be run as Python 3';
  for (const candidate of candidates) {
    const interpreter = await probeInterpreter(candidate, env, signal);
    if (!interpreter) continue;
    if (isSupported(interpreter)) return interpreter;
    problem = `is Python 3.${interpreter.minor}`;
  }
  throw new SandboxUnavailableError(
    configured
      ? `${SETTING}=${configured} ${problem}. Set it to Python 3.${MIN_MINOR} or later, or unset it.`
      : `No Python 3.${MIN_MINOR} or later is on PATH. Install one (on Debian: ` +
          `sudo apt-get install python3), or set ${SETTING}.`,
  );
}
