import { existsSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { z } from 'zod';
import { attempt } from '../../../common/attempt';
import type { PackageLock } from './package-lock';

/** One run of npm in the build sandbox. */
export interface NpmCommand {
  readonly args: readonly string[];
  /** Its failure does not fail the build. */
  readonly optional?: boolean;
}

const INSTALL_SCRIPTS = ['preinstall', 'install', 'postinstall'];
const manifest = z.object({ scripts: z.record(z.string(), z.unknown()) });

/** What runs the install scripts of the packages in a directory. Empty where none has any. */
export async function installCommands(
  directory: string,
  { packages }: PackageLock,
): Promise<NpmCommand[]> {
  const [required, optional]: [string[], string[]] = [[], []];
  // The lock's `hasInstallScript` comes from the registry, and some leave it out.
  for (const [location, entry] of Object.entries(packages)) {
    if (location === '') continue;
    const scripts = await scriptsIn(join(directory, location));
    const isAddon = existsSync(join(directory, location, 'binding.gyp'));
    if (isAddon || INSTALL_SCRIPTS.some((name) => scripts[name]))
      (entry.optional ? optional : required).push(`./${location}`);
  }
  return [
    ...optional.map((path) => ({ args: ['rebuild', path], optional: true })),
    ...(required.length > 0 ? [{ args: ['rebuild', ...required] }] : []),
  ];
}

/** What builds a project. Its `prepare` often only calls `build` or sets up git hooks. */
export async function buildCommands(directory: string): Promise<NpmCommand[]> {
  const scripts = await scriptsIn(directory);
  return ['install', 'postinstall', scripts.build ? 'build' : 'prepare']
    .filter((name) => scripts[name] && !(name === 'postinstall' && scripts.install))
    .map((name) => ({ args: ['run', name] }));
}

async function scriptsIn(directory: string): Promise<Record<string, unknown>> {
  const text = await readFile(join(directory, 'package.json'), 'utf8').catch(() => '');
  return attempt(() => manifest.parse(JSON.parse(text.trim())).scripts) ?? {};
}
