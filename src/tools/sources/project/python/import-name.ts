import type { Entry } from './entry';
import { folderOf } from './project-tree';
import type { PythonModules } from './python-modules';

/** For a project whose own directory is a package, which its code names only by relative imports. */
const ROOT_PACKAGE = 'mcp_box_project';

export interface ImportName {
  readonly module: string;
  /** The folder from which it has that name. */
  readonly folder?: string;
  /** Set where the project's own directory is the package that it is in. */
  readonly ownName?: string;
}

/** The name by which the project's code knows the entry. Under another, it would be run twice. */
export function importName(
  modules: PythonModules,
  { file, module }: Entry,
  roots: readonly string[],
): ImportName {
  if (module !== undefined || !file) return { module: module ?? '' };
  const reach = modules.reach(file);
  const parts = file.path.replace(/(\/__init__)?\.py$/, '').split('/');
  const from = (depth: number): ImportName => ({
    module: parts
      .slice(depth)
      .map((part) => part.replaceAll('.', '_'))
      .join('.'),
    folder: parts.slice(0, depth).join('/'),
  });
  const imports = [...reach].flatMap((each) => each.imports);
  const ownName = modules.ownNames.find(
    (name) =>
      !modules.named(name) &&
      imports.some(
        (each) => each.startsWith(`${name}.`) && modules.named(each.slice(name.length + 1), ['']),
      ),
  );
  if (ownName) return { module: `${ownName}.${from(0).module}`, ownName };
  const used = parts.findIndex((top, depth) =>
    modules.isImportedFrom(from(depth).folder ?? '', top, reach),
  );
  const levels = Math.max(0, ...file.imports.map((name) => name.search(/[^.]|$/)));
  // The deepest folder from which its relative imports still have enough packages above them.
  const deepest = file.path.split('/').length - 1 - levels;
  if (deepest < 0) return { module: `${ROOT_PACKAGE}.${from(0).module}`, ownName: ROOT_PACKAGE };
  if (used >= 0 && used <= deepest) return from(used);
  let depth = Math.min(deepest, parts.length - 1);
  const isPackage = (folder = ''): boolean =>
    !roots.includes(folder) &&
    (modules.at(`${folder}/__init__.py`) !== undefined ||
      (levels > 0 && roots.includes(folderOf(folder))));
  while (depth > 0 && isPackage(from(depth).folder)) depth--;
  return from(depth);
}
