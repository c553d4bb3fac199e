import { existsSync, lstatSync, readdirSync, readFileSync, realpathSync } from 'node:fs';
import { readlink, realpath } from 'node:fs/promises';
import { basename, dirname, isAbsolute, join, posix, relative, resolve, sep } from 'node:path';
import { isBarePackage, linkLeaves } from '../../tools/sources/project/archive/canonical-archive';
import {
  ENVIRONMENT_MARKERS,
  Exclusions,
  GITIGNORE,
} from '../../tools/sources/project/archive/exclusions';
import {
  assertWithinLimits,
  cleanPath,
  type ListedFile,
  parentsOf,
  type ProjectFile,
  type ProjectLimits,
} from '../../tools/sources/project/archive/project-files';
import { fileType } from '../../tools/sources/project/archive/read-archive';

export interface FoundFile extends ListedFile {
  /** Where it is on this machine. */
  readonly location: string;
  readonly changedMs: number;
}

interface WalkOptions {
  /** A fresh checkout holds only tracked files, which no `.gitignore` applies to. */
  readonly isCheckout?: boolean;
}

export async function readProjectDirectory(
  directory: string,
  limits: ProjectLimits,
  options: WalkOptions = {},
): Promise<ProjectFile[]> {
  const root = await realpath(directory);
  const found: FoundFile[] = [];
  for (const file of walkProject(root, options)) if (found.push(file) > limits.files) break;
  assertWithinLimits(found, limits);
  const files = [];
  for (const file of found) {
    const content =
      file.type === 'link' ? await linkTarget(file, root) : readFileSync(file.location);
    files.push({ path: cleanPath(file.path), type: file.type, content });
  }
  // As in an archive with a top folder, which is kept where it is a Python package.
  const top = basename(root);
  return isBarePackage(top, files)
    ? files.map((file) => ({ ...file, path: `${top}/${file.path}` }))
    : files;
}

/** Makes a symlink relative if it points into the project from outside, as an absolute one does. */
async function linkTarget({ path, location }: FoundFile, root: string): Promise<Buffer> {
  const target = await readlink(location);
  const leaves = (inner: string): boolean => isAbsolute(inner) || inner.split(sep)[0] === '..';
  if (!isAbsolute(target) && !leaves(join(dirname(path), target))) return Buffer.from(target);
  const real = await realpath(location).catch(() => resolve(dirname(location), target));
  if (leaves(relative(root, real))) throw linkLeaves(path, target);
  return Buffer.from(relative(dirname(location), real) || '.');
}

/** The files to upload. Excluded directories are not entered, and symlinks are not followed. */
export function walkProject(
  directory: string,
  { isCheckout }: WalkOptions = {},
): Iterable<FoundFile> {
  const root = realpathSync(directory);
  const { exclusions, prefix } = isCheckout
    ? { exclusions: new Exclusions(), prefix: '' }
    : exclusionsAbove(root);

  function* walk(location: string, folder: string): Iterable<FoundFile> {
    const names = readdirSync(location).sort();
    if (folder && ENVIRONMENT_MARKERS.some((marker) => names.includes(marker))) return;
    if (!isCheckout && names.includes(GITIGNORE))
      addRules(exclusions, [prefix, folder].filter(Boolean).join('/'), join(location, GITIGNORE));
    for (const name of names) {
      const path = posix.join(folder, name.normalize('NFC'));
      const inner = join(location, name);
      const stats = lstatSync(inner, { throwIfNoEntry: false });
      if (!stats || exclusions.excludes(posix.join(prefix, path), stats.isDirectory())) continue;
      if (stats.isDirectory()) yield* walk(inner, path);
      if (!stats.isFile() && !stats.isSymbolicLink()) continue;
      const type = stats.isFile() ? fileType(stats.mode) : 'link';
      if (type === 'link' && existsSync(join(inner, 'pyvenv.cfg'))) continue;
      yield { path, type, size: stats.size, location: inner, changedMs: stats.ctimeMs };
    }
  }
  return walk(root, '');
}

/** The rules of the repository that the project is in, with the project's path in it. */
function exclusionsAbove(root: string): { exclusions: Exclusions; prefix: string } {
  const none = { exclusions: new Exclusions(), prefix: '' };
  let top = root;
  for (; !existsSync(join(top, '.git')); top = dirname(top)) if (top === dirname(top)) return none;
  const prefix = relative(top, root).split(sep).join('/').normalize('NFC');
  const exclusions = new Exclusions();
  addRules(exclusions, '', join(top, '.git', 'info', 'exclude'));
  for (const folder of prefix ? ['', ...parentsOf(prefix)] : [])
    addRules(exclusions, folder, join(top, folder, GITIGNORE));
  // Skip the rules of a repository that ignores the whole project, as a dotfiles repository does.
  const isIgnored =
    prefix && [...parentsOf(prefix), prefix].some((each) => exclusions.excludes(each, true));
  return isIgnored ? none : { exclusions, prefix };
}

/** An unreadable ignore file is an error, since secrets might otherwise be uploaded. */
function addRules(exclusions: Exclusions, folder: string, file: string): void {
  if (existsSync(file)) exclusions.addGitignore(folder, readFileSync(file));
}
