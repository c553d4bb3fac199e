/**
 * Loaded into npm with `--require` when it runs outside a sandbox. `--ignore-scripts` is not enough
 * there: npm runs a git dependency's `prepare`, reads any path that `file:` names, and fetches any URL.
 * Only the latest versions of npm have options against that.
 */
import childProcess from 'node:child_process';
import { readFile, writeFile } from 'node:fs/promises';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { portablePackages } from './portable-packages';

interface Spec {
  readonly type: string;
  readonly name?: string;
  readonly rawSpec: string;
  readonly registry?: boolean;
}

interface Pacote {
  manifest: (spec: unknown, options: unknown) => Promise<{ _resolved?: string }>;
  extract: (spec: unknown, directory: string, options: object) => Promise<unknown>;
}

const fromNpm = createRequire(process.argv[1] as string);
const fromArborist = createRequire(fromNpm.resolve('@npmcli/arborist'));
const parseSpec = fromArborist('npm-package-arg') as (spec: unknown) => Spec;
const pacote = fromArborist('pacote') as Pacote;
const { manifest, extract } = pacote;

/** The addresses that the registry itself has given. */
const tarballs = new Set<string | undefined>();

function check(written: unknown): void {
  const { type, name, rawSpec, registry } = parseSpec(written);
  if (registry || (type === 'remote' && tarballs.has(rawSpec))) return;
  const origin = { git: 'a git repository', remote: 'a URL' }[type] ?? 'a path';
  const message = `The dependency ${name ?? rawSpec} comes from ${origin}.`;
  throw Object.assign(new Error(message), { code: 'ENOTREGISTRY' });
}

/** npm trusts the addresses and links in a lock that a package brings along. */
async function cleanShrinkwrap(directory: string): Promise<void> {
  const file = join(directory, 'npm-shrinkwrap.json');
  const text = await readFile(file, 'utf8').catch(() => undefined);
  if (text === undefined) return;
  const { packages = {} } = JSON.parse(text.trim()) as { packages?: Record<string, object> };
  const lock = { lockfileVersion: 3, packages: portablePackages(packages) };
  await writeFile(file, JSON.stringify(lock));
}

pacote.manifest = async (spec, options) => {
  check(spec);
  const found = await manifest(spec, options);
  tarballs.add(found._resolved);
  return found;
};

pacote.extract = async (spec, directory, options) => {
  check(spec);
  // Resolving has cached the full metadata. npm would now download the short form as well.
  const result = await extract(spec, directory, { ...options, fullMetadata: true });
  await cleanShrinkwrap(directory);
  return result;
};

// Whatever a later npm does differently, it starts no program.
Object.assign(childProcess.ChildProcess.prototype, {
  spawn({ file }: { file: string }): never {
    throw new Error(`npm may not start ${file} outside a sandbox.`);
  },
});
