import { join } from 'node:path';
import { LoadError } from '../../sandbox.errors';
import { runCommand } from '../processes';
import { redact } from '../redact';
import type { NodeInstallation } from './installation';

const MAX_MESSAGE_LINES = 20;
export const ONLY_REGISTRY =
  "Only packages from the server's npm registry can be installed: publish it there, or use a released version.";

/** These outrank the operator's settings, which are meant to choose only how the registry is reached. */
const OPTIONS = [
  ...['--ignore-scripts', '--install-links', '--install-strategy=hoisted', '--bin-links'],
  ...['--global=false', '--location=project', '--workspaces=false', '--dry-run=false'],
  ...['--include=dev', '--include=optional', '--include=peer', '--engine-strict=false'],
  ...['--package-lock', '--lockfile-version=3', '--save', '--force=false'],
  ...['--no-audit', '--no-fund', '--no-update-notifier', '--no-progress', '--no-color'],
  ...['--loglevel=error', '--json=false', '--logs-max=0'],
  // npm's own pauses add up to 70 seconds before it says that the registry is down.
  ...['--fetch-retry-mintimeout=500', '--fetch-retry-maxtimeout=3000'],
];

const ADVICE: Partial<Record<string, string>> = {
  ENOTREGISTRY: ONLY_REGISTRY,
  E404: "Check the name. For a private package, put its registry and token in the .npmrc of the server's user.",
  E401: "Check the registry's token in the .npmrc of the server's user.",
  E403: "Check the registry's token in the .npmrc of the server's user.",
  ETARGET: 'Check the version or tag.',
  EINTEGRITY: 'The registry now serves other content for a locked version.',
};
const NOISE =
  /^(code |errno |syscall |Log files were not|You can rerun|A complete log|Note that you can also|tarball, folder|In most cases|a package version that|For a full report|Fix the upstream|this command with|to accept an incorrect|$)/;

/** npm prints a failed request as Node does, with its stack and then its fields. */
const STACK = /^( {4}at .*| {2}\w+: ('.*'|\d+),?|\})$/;

export interface NpmRun {
  /** Such as "Resolving left-pad". */
  readonly title: string;
  /** Holds a package.json that the server wrote, and no .npmrc. */
  readonly directory: string;
  readonly cache: string;
  readonly signal: AbortSignal;
}

/** Runs npm outside the sandbox, where the registry's credentials are. It runs no package's code. */
export async function runNpm(
  { node, npm }: NodeInstallation,
  args: readonly string[],
  { title, directory, cache, signal }: NpmRun,
): Promise<void> {
  const guard = ['--require', join(__dirname, 'npm-guard.js')];
  const { ok, stderr } = await runCommand(
    [node, ...guard, join(npm, 'bin/npm-cli.js'), ...args, ...OPTIONS, `--cache=${cache}`],
    // An .npmrc may take its token from any variable.
    { cwd: directory, env: process.env, signal },
  );
  if (!ok) throw new LoadError(`${title} failed. ${explainNpmFailure(stderr)}`);
}

export function explainNpmFailure(stderr: string): string {
  const lines = stderr.split('\n').map((line) => line.replace(/^npm (error|ERR!) ?/, ''));
  const code = lines.find((line) => line.startsWith('code '))?.slice('code '.length) ?? '';
  const said = lines
    .map((line) => line.replace(/^(notarget|network|40\d)( +|$)/, ''))
    .filter((line) => !NOISE.test(line) && !STACK.test(line))
    .slice(0, MAX_MESSAGE_LINES);
  return [redact(said.join('\n')), ADVICE[code]].filter(Boolean).join('\n');
}
