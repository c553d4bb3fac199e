import { existsSync, realpathSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { dirname, isAbsolute, join, resolve } from 'node:path';
import { z } from 'zod';
import { attempt } from '../../../common/attempt';
import { SandboxUnavailableError } from '../../sandbox.errors';
import { findOnPath, runCommand } from '../processes';

/** The Node that runs the server, and its npm. */
export interface NodeInstallation {
  readonly node: string;
  /** The directory of the package `npm`. */
  readonly npm: string;
  readonly npmVersion: string;
  /** The directory that holds `include/node`, if the headers are installed. */
  readonly headersPrefix?: string;
  /** What a sandbox must see to run them: not the rest of their prefix, which may be a home. */
  readonly paths: readonly string[];
}

export async function findNode(signal: AbortSignal): Promise<NodeInstallation> {
  const node = realpathSync(process.execPath);
  const prefix = dirname(dirname(node));
  const npm = await findNpm(prefix);
  const headers = join(prefix, 'include/node');
  const hasHeaders = existsSync(join(headers, 'node.h'));
  const manifest: unknown = JSON.parse(await readFile(join(npm, 'package.json'), 'utf8'));
  return {
    node,
    npm,
    npmVersion: z.object({ version: z.string() }).parse(manifest).version,
    headersPrefix: hasHeaders ? prefix : undefined,
    paths: [node, npm, ...(hasHeaders ? [headers] : []), ...(await sharedLibraries(node, signal))],
  };
}

/** Prefers the npm beside Node, since the one on `PATH` may be a version manager's shim. */
async function findNpm(prefix: string): Promise<string> {
  const commands = [join(prefix, 'bin/npm'), ...(await findOnPath(/^npm$/, process.env))];
  const found = [
    join(prefix, 'lib/node_modules/npm'),
    ...commands.flatMap((command) => attempt(() => dirname(dirname(realpathSync(command)))) ?? []),
  ].find((directory) => existsSync(join(directory, 'bin/npm-cli.js')));
  if (found) return realpathSync(found);
  throw new SandboxUnavailableError(
    `npm packages and Node projects need npm, and there is none beside ${process.execPath} or on PATH. Install it.`,
  );
}

/** A Node from conda or Homebrew has libraries outside the system's directories. */
async function sharedLibraries(node: string, signal: AbortSignal): Promise<string[]> {
  const script = 'process.report.getReport().sharedObjects.join("\\n")';
  const env = { LD_LIBRARY_PATH: process.env.LD_LIBRARY_PATH };
  const { stdout } = await runCommand([node, '-p', script], { cwd: '/', env, signal });
  return stdout
    .split('\n')
    .filter((path) => isAbsolute(path) && existsSync(path))
    .map((path) => resolve(path));
}
