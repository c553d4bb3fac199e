import { satisfies, validRange } from 'semver';
import { z } from 'zod';
import { attempt } from '../../../common/attempt';
import { sha256 } from '../../../common/sha256';
import { LoadError } from '../../sandbox.errors';
import { ONLY_REGISTRY } from './npm';
import { isInstallable, portablePackages } from './portable-packages';

const specs = z.record(z.string(), z.string()).optional();

/** The fields of a package.json, and of a lock's entry, that name other packages. */
export const dependenciesSchema = z.object({
  dependencies: specs,
  devDependencies: specs,
  optionalDependencies: specs,
  peerDependencies: specs,
  peerDependenciesMeta: z.unknown().optional(),
});
const SPEC_FIELDS = [
  'dependencies',
  'devDependencies',
  'optionalDependencies',
  'peerDependencies',
] as const;

const entrySchema = z.looseObject({
  ...dependenciesSchema.shape,
  /** Only where it differs from the directory's. */
  name: z.string().optional(),
  version: z.string().optional(),
  bin: z.record(z.string(), z.string()).optional().catch(undefined),
  engines: z.looseObject({ node: z.string().optional() }).optional().catch(undefined),
  optional: z.boolean().optional(),
  dev: z.boolean().optional(),
  link: z.unknown().optional(),
  resolved: z.unknown().optional(),
});

const lockSchema = z.object({
  lockfileVersion: z.number(),
  packages: z.record(z.string(), entrySchema),
  /** Ours. npm ignores it. */
  mcpBox: z
    .object({
      overrides: z.record(z.string(), z.unknown()).optional(),
      legacyPeerDeps: z.boolean().optional(),
      /** A digest of what it was resolved from. */
      inputs: z.string().optional(),
      /** The hash of the project's archive. Absent for a published package. */
      project: z.string().optional(),
      /** The project's `engines.node`. */
      node: z.string().optional(),
      /** The command that starts the server. */
      start: z.array(z.string()).optional(),
      warnings: z.array(z.string()).optional(),
    })
    .default({}),
});

export type LockedPackage = z.output<typeof entrySchema>;
/** A package-lock.json that names no registry, with all else that is needed to install and run it. */
export type PackageLock = z.output<typeof lockSchema>;

/** What to resolve. */
export interface Requirements extends z.output<typeof dependenciesSchema> {
  readonly overrides?: Record<string, unknown>;
  readonly legacyPeerDeps?: boolean;
}

/** Undefined for anything but a lock of npm 7 or later. */
export function parseLock(text: string | undefined): PackageLock | undefined {
  return attempt(() => lockSchema.parse(JSON.parse(text ?? '')));
}

export function storedLock(lockfile: string | undefined): PackageLock {
  const lock = parseLock(lockfile);
  if (lock) return lock;
  throw new LoadError('Its stored package-lock is damaged. Upgrade it.');
}

/** Refuses dependencies that npm would be blocked from fetching, early and with their names. */
export function checkRequirements(requirements: Requirements): void {
  for (const field of SPEC_FIELDS) {
    for (const [name, spec] of Object.entries(requirements[field] ?? {})) {
      if (isRegistrySpec(spec)) continue;
      throw new LoadError(
        `The dependency ${name} comes from git, a URL, a path or a workspace. ${ONLY_REGISTRY}`,
      );
    }
  }
}

/** A version, a range or a tag, or an alias for another package at one of them. */
export function isRegistrySpec(spec: string): boolean {
  const [, wanted] = splitAlias(spec);
  return validRange(wanted, true) !== null || /^\w[\w.-]*(?<!\.tgz|\.tar|\.tar\.gz)$/.test(wanted);
}

function splitAlias(spec: string): [alias: string, wanted: string] {
  const [alias = ''] = /^npm:@?[^@]+(@|$)/.exec(spec) ?? [];
  return [alias, spec.slice(alias.length)];
}

/** What npm wrote, made to install the same way from any registry. */
export function portableLock(lock: PackageLock, mcpBox: PackageLock['mcpBox']): PackageLock {
  const entries = Object.entries(lock.packages);
  const [linked] = entries.find(([location, entry]) => !isInstallable(location, entry)) ?? [];
  if (linked !== undefined)
    throw new LoadError(`The dependency ${nameAt(linked)} comes from a path. ${ONLY_REGISTRY}`);
  const packages = Object.fromEntries(
    entries.map(([location, entry]) => [location, withoutTags(entry)]),
  );
  // Read back, so that its digest is that of the stored lock.
  return storedLock(
    JSON.stringify({ lockfileVersion: 3, packages: portablePackages(packages), mcpBox }),
  );
}

/** npm looks a tag up again where the locked package has no address. Any version satisfies `*`. */
function withoutTags(entry: LockedPackage): LockedPackage {
  const untag = ([name, spec]: [string, string]): [string, string] => {
    const [alias, wanted] = splitAlias(spec);
    return [name, isRegistrySpec(spec) && validRange(wanted, true) === null ? `${alias}*` : spec];
  };
  const result = { ...entry };
  for (const field of SPEC_FIELDS)
    result[field] &&= Object.fromEntries(Object.entries(result[field]).map(untag));
  return result;
}

export function requirementsOf({ packages, mcpBox }: PackageLock): Requirements {
  const { overrides, legacyPeerDeps } = mcpBox;
  return { ...dependenciesSchema.parse(packages[''] ?? {}), overrides, legacyPeerDeps };
}

/** Where the cache has the lock's packages, and the project that is built on them. */
export function cacheEntriesOf(lock: PackageLock): { packages: string; project: string } {
  // Native addons are built for one version of Node.
  const machine = [process.versions.modules, process.platform, process.arch];
  const entry = (...parts: unknown[]): string =>
    `node/${sha256(JSON.stringify([machine, lock.packages, ...parts])).slice(0, 32)}`;
  return { packages: entry(), project: entry(lock.mcpBox.project ?? '') };
}

/** Each package as `name@version`. */
export function pinsOf({ packages }: PackageLock): string[] {
  const pins = Object.entries(packages)
    .filter(([location]) => location !== '')
    .map(([location, entry]) => pinOf(location, entry));
  return [...new Set(pins)].sort();
}

/** Warns of packages that require another Node version. Like npm, the Box still tries them. */
export function engineWarnings(lock: PackageLock, version = process.versions.node): string[] {
  const wanted = Object.entries(lock.packages)
    .filter(([location, { optional, dev }]) => location !== '' && !optional && !dev)
    .map(([location, entry]) => ({ name: pinOf(location, entry), range: entry.engines?.node }));
  const unmet = [{ name: 'the project', range: lock.mcpBox.node }, ...wanted].flatMap(
    ({ name, range = '*' }) =>
      validRange(range) && !satisfies(version, range, { includePrerelease: true })
        ? `${name} needs ${range.slice(0, 100)}`
        : [],
  );
  if (unmet.length === 0) return [];
  const more = unmet.length > 3 ? `, and ${unmet.length - 3} more need another` : '';
  return [
    `The server runs on Node ${version}, but ${unmet.slice(0, 3).join(', ')}${more}. ` +
      'If it fails, run MCP Box on a Node that fits, or choose another version of the package.',
  ];
}

function pinOf(location: string, { name, version }: LockedPackage): string {
  return `${name ?? nameAt(location)}@${version}`;
}

function nameAt(location: string): string {
  return location.split('node_modules/').at(-1) as string;
}
