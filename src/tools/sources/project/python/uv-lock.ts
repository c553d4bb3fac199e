import { z } from 'zod';
import { attempt } from '../../../../common/attempt';
import { isOwnPackage } from '../../../../sandbox/own-package';
import { LoadError } from '../../../../sandbox/sandbox.errors';
import { gitUrlOf } from './pyproject';
import { checkedRequirement, formatRequirement } from './requirement-parts';

const source = z.record(z.string(), z.string());
const edge = z.object({
  name: z.string(),
  /** These two are there only where the name is not enough. */
  version: z.string().optional(),
  source: source.optional(),
  extra: z.array(z.string()).default([]),
  marker: z.string().optional(),
});
const declared = z.object({
  name: z.string(),
  extras: z.array(z.string()).default([]),
  specifier: z.string().default(''),
  marker: z.string().optional(),
});
const lockedPackage = z.object({
  name: z.string(),
  version: z.string().optional(),
  source,
  dependencies: z.array(edge).default([]),
  'optional-dependencies': z.record(z.string(), z.array(edge)).default({}),
  metadata: z.object({ 'requires-dist': z.array(declared).default([]) }).optional(),
});
export const uvLock = z.object({
  version: z.literal(1, 'this version of the format is not known'),
  package: z.array(lockedPackage).default([]),
});
export type UvLock = z.output<typeof uvLock>;
export type LockedPackage = z.output<typeof lockedPackage>;
type Edge = z.output<typeof edge>;

/** Far above any real lock, whose paths to a package have only a few different markers. */
const MAX_VISITS = 20_000;

/** The folder of a package that is in the project, relative to the lock. */
export function localFolder({ source }: LockedPackage): string | undefined {
  return source.editable ?? source.virtual ?? source.directory;
}

/** What the package's pyproject.toml required when it was locked, apart from its extras. */
export function lockedFor({ metadata }: LockedPackage): string[] {
  return (metadata?.['requires-dist'] ?? [])
    .filter(({ marker = '' }) => !/\bextra ==/.test(marker))
    .map((each) => formatRequirement(each, each.specifier, []));
}

/**
 * The exact version of all that `roots` need when they run, so none of their dependency groups. A lock
 * covers all platforms, so a package has a line for each set of markers under which it is reached.
 */
export function lockedRequirements(lock: UvLock, roots: readonly Edge[]): string[] {
  const byName = new Map<string, LockedPackage[]>(lock.package.map(({ name }) => [name, []]));
  for (const each of lock.package) byName.get(each.name)?.push(each);
  const reached = new Map<LockedPackage | Edge[], string[][]>();
  /** False where it is already reached under these markers, or under only some of them. */
  const isNew = (target: LockedPackage | Edge[], markers: string[]): boolean => {
    const known = reached.get(target) ?? [];
    const covers = (wide: string[], narrow: string[]): boolean =>
      wide.every((each) => narrow.includes(each));
    if (known.some((each) => covers(each, markers))) return false;
    reached.set(target, [...known.filter((each) => !covers(markers, each)), markers]);
    return true;
  };

  const queue = roots.map((next) => ({ next, above: [] as string[] }));
  for (const { next, above } of queue) {
    if (isOwnPackage(next.name)) continue;
    const found = byName.get(next.name)?.find((each) => matches(next, each));
    if (!found) throw new LoadError(`uv.lock does not have ${next.name}. Run uv lock.`);
    if (queue.length > MAX_VISITS) throw new LoadError('uv.lock has too many markers to follow.');
    const markers = [...new Set([...above, next.marker ?? []].flat())].sort();
    isNew(found, markers);
    const extras = next.extra.map((name) => found['optional-dependencies'][name] ?? []);
    for (const edges of [found.dependencies, ...extras].filter((each) => isNew(each, markers)))
      queue.push(...edges.map((each) => ({ next: each, above: markers })));
  }
  return lock.package
    .filter((each) => localFolder(each) === undefined)
    .flatMap((each) =>
      (reached.get(each) ?? []).map((markers) =>
        formatRequirement({ name: each.name, extras: [] }, pinOf(each), markers),
      ),
    )
    .flatMap((line) => checkedRequirement(line, 'uv.lock'));
}

function matches({ version, source }: Edge, candidate: LockedPackage): boolean {
  const isSameSource = !source || JSON.stringify(source) === JSON.stringify(candidate.source);
  return isSameSource && (version === undefined || version === candidate.version);
}

function pinOf({ version, source }: LockedPackage): string {
  if (source.registry !== undefined) return `==${version}`;
  const url = attempt(() => new URL(source.git ?? ''));
  // The check of the requirement then says why a file or a URL is not taken.
  if (!url) return ` @ ${source.url ?? source.path}`;
  const [git] = url.href.split(/[?#]/);
  const subdirectory = url.searchParams.get('subdirectory') ?? undefined;
  return ` @ ${gitUrlOf({ git, rev: url.hash.slice(1), subdirectory })}`;
}
