import { mkdir, readdir, readFile, rm, stat, symlink, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { readStart } from '../../common/disk';
import type { Build } from './directory-cache';
import type { Interpreter } from './interpreter';
import { runCommand } from './processes';

/** An installed set of packages, and the interpreter that it was installed for. */
export interface PythonEnvironment {
  /** The real path of the base interpreter. */
  readonly python: string;
  /** The directories that the interpreter needs, such as `/usr` or a pyenv version. */
  readonly pythonRoots: readonly string[];
  /** A virtual environment, byte-compiled and world-readable. */
  readonly venv: string;
  /** Its packages. */
  readonly sitePackages: string;
}

export type WorkerEnvironment = PythonEnvironment & { readonly guest: string };

/** Where a worker finds the environment and its base interpreter. */
export interface VenvPaths {
  readonly venv: string;
  readonly python: string;
}

/** Linux before 5.1 cuts a longer line short. */
const MAX_SHEBANG_LENGTH = 127;
const HEAD_BYTES = 4096;
/** The two ways in which uv starts a script with the interpreter that it installed for. */
const SHEBANG = /^#!(?:\/bin\/sh\n'''exec' '(.+)' "\$0" "\$@"\n' '''|(\S+)( .*)?)\n/;

/**
 * Turns a prefix with installed packages into a virtual environment. This is done last, because an
 * installer that found an environment there would run its Python, and with it the packages' `.pth`
 * files.
 */
export async function makeVenv(prefix: string, base: Interpreter, seen: VenvPaths): Promise<void> {
  const bin = join(prefix, 'bin');
  await mkdir(bin, { recursive: true });
  await mkdir(join(prefix, base.sitePackages), { recursive: true });
  for (const entry of await readdir(bin, { withFileTypes: true })) {
    if (entry.isFile()) await repoint(join(bin, entry.name), base.path, seen.venv);
  }
  for (const name of ['python', 'python3', `python3.${base.minor}`]) {
    await rm(join(bin, name), { recursive: true, force: true });
    await symlink(seen.python, join(bin, name));
  }
  const config = [
    `home = ${dirname(seen.python)}`,
    'include-system-site-packages = false',
    `version = ${base.version}`,
  ];
  await replace(join(prefix, 'pyvenv.cfg'), `${config.join('\n')}\n`, 0o644);
}

/**
 * Resolves to whether every file of the build compiled. They are never on this Python's path, so no
 * package's start-up hook runs.
 */
export async function byteCompile(
  python: string,
  build: Build,
  signal: AbortSignal,
): Promise<boolean> {
  const command = [python, '-I', '-S', '-m', 'compileall', '-qq', '-j0', build.output] as const;
  const env = { LD_LIBRARY_PATH: process.env.LD_LIBRARY_PATH };
  return (await runCommand(command, { cwd: build.scratch, env, signal })).ok;
}

/** Rewrites a script's shebang from the base interpreter to the environment's. */
async function repoint(script: string, base: string, venv: string): Promise<void> {
  const [line = '', quoted, bare, options = ''] =
    SHEBANG.exec(await readStart(script, HEAD_BYTES)) ?? [];
  if ((quoted ?? bare) !== base) return;
  const python = join(venv, 'bin', 'python');
  const shebang =
    /\s/.test(python) || python.length + options.length + 2 > MAX_SHEBANG_LENGTH
      ? `#!/bin/sh\n'''exec' '${python.replaceAll("'", `'"'"'`)}'${options} "$0" "$@"\n' '''\n`
      : `#!${python}${options}\n`;
  const body = (await readFile(script)).subarray(Buffer.byteLength(line));
  await replace(script, Buffer.concat([Buffer.from(shebang), body]), (await stat(script)).mode);
}

/** What a package put there may be a hard link into uv's cache, which must not change. */
async function replace(path: string, content: string | Buffer, mode: number): Promise<void> {
  await rm(path, { recursive: true, force: true });
  await writeFile(path, content, { mode });
}
