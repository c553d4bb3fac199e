import { readdir } from 'node:fs/promises';
import { join } from 'node:path';
import { readStart } from '../../../common/disk';
import type { PythonEnvironment } from '../../../sandbox/environments/venv';
import { normaliseName } from '../../../sandbox/environments/requirement';
import { LoadError } from '../../../sandbox/sandbox.errors';

const MAX_FILE_BYTES = 16 * 1024 * 1024;
const MAX_LISTED = 20;
const SCRIPT = /^(?:\.\.\/)+bin\/(\w[\w.+-]*),/gm;
const MAIN_MODULE = /^(\w+(?:\/\w+)*)\/__main__\.py,/gm;
const MODULE = /^[a-z_]\w*(?:\.[a-z_]\w*)*$/i;

/** What an installed package offers to run. */
export interface Distribution {
  readonly name: string;
  /** Its `Requires-Python`. */
  readonly python?: string;
  readonly scripts: readonly string[];
  /** Its packages that have a `__main__`. */
  readonly mainModules: readonly string[];
  /** Of the whole environment. */
  readonly allScripts: readonly string[];
  readonly allModules: readonly string[];
}

/** Reads the installer's list of the package's files, and runs none of them. */
export async function readDistribution(
  { venv, sitePackages }: PythonEnvironment,
  nameWithExtras: string,
): Promise<Distribution> {
  const name = nameWithExtras.replace(/\[.*/, '');
  const entries = await readdir(sitePackages);
  const info = entries.find(
    (entry) => canonical(/^(.+)-[^-]+\.dist-info$/.exec(entry)?.[1]) === name,
  );
  const read = async (file: string): Promise<string> =>
    info ? readStart(join(sitePackages, info, file), MAX_FILE_BYTES) : '';
  const record = await read('RECORD');
  const found = (pattern: RegExp): string[] =>
    [...record.matchAll(pattern)].map(([, match]) => match as string).sort();
  return {
    name,
    python: /^Requires-Python: *(.{1,100})$/im.exec(await read('METADATA'))?.[1],
    scripts: found(SCRIPT),
    mainModules: found(MAIN_MODULE).map((path) => path.replaceAll('/', '.')),
    allScripts: await readdir(join(venv, 'bin')),
    allModules: entries.map((entry) => entry.replace(/\..*/, '')),
  };
}

/** The script that has the package's name, or else its only one, or else its only `__main__`. */
export function chooseCommand(distribution: Distribution, entry?: string): string[] {
  const { name, scripts, mainModules, allScripts, allModules } = distribution;
  const candidates = scripts.length > 0 ? scripts : mainModules;
  const sole = candidates.length === 1 ? candidates[0] : undefined;
  const chosen = entry ?? candidates.find((each) => canonical(each) === name) ?? sole;
  if (chosen !== undefined) {
    if (allScripts.includes(chosen)) return [chosen];
    const isModule = MODULE.test(chosen) && allModules.includes(chosen.replace(/\..*/, ''));
    // With -I, a file in /data cannot shadow a module.
    if (isModule) return ['python', '-I', '-m', chosen];
  }
  const listed = [...new Set([...scripts, ...mainModules])].slice(0, MAX_LISTED).join(', ');
  const problem =
    entry === undefined
      ? `${name} has ${listed ? 'several commands' : 'no command'}`
      : `${name} has no command or module named ${JSON.stringify(entry)}`;
  throw new LoadError(
    listed
      ? `${problem}. Choose one as the entry: ${listed}.`
      : `${problem}. If one of its modules starts an MCP server, name that as the entry.`,
  );
}

function canonical(name = ''): string {
  return normaliseName(name.toLowerCase());
}
