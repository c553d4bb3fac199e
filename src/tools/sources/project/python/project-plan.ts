import { posix } from 'node:path';
import { z } from 'zod';
import { decodeBytes } from '../../../../common/text';
import { LoadError } from '../../../../sandbox/sandbox.errors';
import { readRequiredPython, readRequirements } from '../../file/requirements';
import { parentsOf } from '../archive/project-files';
import { Dependencies, type LocalPackage, MANIFESTS } from './dependencies';
import { type Entry, findEntry, namedEntry, serversOf } from './entry';
import { readFastMcpConfig } from './fastmcp-config';
import { importName } from './import-name';
import { folderOf, type ProjectTree } from './project-tree';
import { consoleScripts, importRoots, nameOf, readPyproject } from './pyproject';
import { isAside, type PythonModule, PythonModules } from './python-modules';

const strings = z.array(z.string());

/** How a worker starts the project. guest/box_runner/project.py reads it. Paths are the project's. */
export const startPlan = z.object({
  module: z.string(),
  file: z.string().optional(),
  attribute: z.string().optional(),
  asMain: z.boolean().optional(),
  ownName: z.string().optional(),
  /** These go before the installed packages on `sys.path`. */
  roots: strings,
  /** Where a relative path is looked for, once it is not in `/data`. */
  folders: strings,
  /** The files that the entry may import. */
  sources: strings,
  /** The versions of the packages that are in the project, by name. */
  versions: z.record(z.string(), z.string()),
  /** Defaults, which the upload's own variables and arguments replace. */
  env: z.record(z.string(), z.string()),
  args: strings,
});
export type StartPlan = z.output<typeof startPlan>;

export interface ProjectPlan {
  readonly start: StartPlan;
  readonly usesLibrary: boolean;
  /** The code that says which MCP library it needs, and at which version. */
  readonly libraryCode: string;
  /** The best first. */
  readonly requirementSets: readonly string[][];
  /** Specifiers, unchecked. */
  readonly python: readonly string[];
  readonly warnings: readonly string[];
}

/** For a project that also has a package.json: whether it has a Python server, or that entry. */
export async function hasPythonServer(tree: ProjectTree, entry?: string): Promise<boolean> {
  const pyproject = await readPyproject(tree).catch(() => ({}));
  const modules = new PythonModules(
    await PythonModules.scan(tree),
    importRoots(tree, '', pyproject),
  );
  if (entry !== undefined)
    return namedEntry(modules, consoleScripts(pyproject), entry) !== undefined;
  return tree.has('fastmcp.json') || serversOf(modules).some(({ path }) => !isAside(path));
}

/** Finds a project's entry and its requirements. Runs none of its code. */
export async function planProject(
  tree: ProjectTree,
  upload: { name: string; entry?: string },
): Promise<ProjectPlan> {
  const [pyproject, config] = [await readPyproject(tree), await readFastMcpConfig(tree)];
  const scanned = await PythonModules.scan(tree);
  const ownNames = [nameOf(pyproject) ?? [], upload.name]
    .flat()
    .map((name) => name.replaceAll('-', '_'));
  const hints = { given: upload.entry, config, scripts: consoleScripts(pyproject) };
  const entry = findEntry(
    new PythonModules(scanned, importRoots(tree, '', pyproject), ownNames),
    hints,
  );
  const path = entry.file?.path ?? '';

  const home = manifestFolder(tree, path);
  const dependencies = await Dependencies.of(tree, home, config);
  const roots = [...new Set([...dependencies.importRoots, ...importRoots(tree, '', pyproject)])];
  const modules = new PythonModules(scanned, roots, ownNames);
  const { folder, ...name } = importName(modules, entry, roots);
  const reach = entry.file ? [...modules.reach(entry.file)] : [];
  const inline = await inlineMetadata(tree, entry);
  const isBoxStyle = reach.some((each) => each.declaresTools);
  const library = reach.filter((each) => each.usesLibrary);
  return {
    start: {
      ...name,
      file: entry.file?.path,
      attribute: entry.attribute,
      asMain: entry.asMain,
      roots: [...new Set([folder ?? [], roots].flat())],
      folders: [...new Set([home, '', folderOf(path)])],
      sources: reach.map((each) => each.path),
      versions: await versionsOf(tree, dependencies.packages, reach),
      env: config.deployment?.env ?? {},
      args: config.deployment?.args ?? [],
    },
    // A dependency may create the server, with no sign of that in the project's own code.
    usesLibrary: library.length > 0 || (!isBoxStyle && !reach.some(importsBox)),
    libraryCode: library.map(({ code }) => code).join('\n'),
    requirementSets: dependencies.requirementSets.map((set) => [...set, ...inline.requirements]),
    python: [...dependencies.python, ...inline.python],
    warnings: dependencies.warnings,
  };
}

function importsBox({ imports }: PythonModule): boolean {
  return imports.includes('mcp_box');
}

/** The nearest to the entry, for a repository that holds several projects. */
function manifestFolder(tree: ProjectTree, entry: string): string {
  const hasManifest = (folder: string): boolean =>
    MANIFESTS.some((name) => tree.has(posix.join(folder, name)));
  const folders = ['', ...parentsOf(entry)].filter(hasManifest);
  const isPackage = (folder: string): boolean => tree.has(posix.join(folder, '__init__.py'));
  return folders.findLast((folder) => !isPackage(folder)) ?? folders[0] ?? '';
}

async function inlineMetadata(
  tree: ProjectTree,
  { file }: Entry,
): Promise<{ requirements: string[]; python: string[] }> {
  const bytes = file && (await tree.bytes(file.path));
  const code = bytes ? decodeBytes(bytes) : '';
  try {
    return {
      requirements: readRequirements(code),
      python: [readRequiredPython(code) ?? []].flat(),
    };
  } catch (error) {
    if (!(error instanceof LoadError)) throw error;
    throw new LoadError(
      `${file?.path}${error.message.replace(/^Line|^/, (line) => (line ? ', line' : ': '))}`,
    );
  }
}

/** No build is run, so a dynamic version is taken from an sdist's metadata or from `__version__`. */
async function versionsOf(
  tree: ProjectTree,
  packages: readonly LocalPackage[],
  reach: readonly PythonModule[],
): Promise<Record<string, string>> {
  const versions: [string, string][] = [];
  for (const { folder, pyproject } of packages) {
    const metadata = (await tree.text(posix.join(folder, 'PKG-INFO'))) ?? '';
    const name = nameOf(pyproject) ?? /^Name: (.+)/m.exec(metadata)?.[1];
    if (name === undefined) continue;
    let version =
      pyproject.project?.version ??
      pyproject.tool?.poetry?.version ??
      /^Version: (.+)/m.exec(metadata)?.[1];
    for (const { path, code } of reach) {
      if (version === undefined && path.startsWith(folder) && /^__version__\b/m.test(code))
        version = /^__version__[^=\n]*=\s*["']([\w.+!-]+)["']/m.exec(
          (await tree.text(path)) ?? '',
        )?.[1];
    }
    versions.push([name, version ?? '0.0.0']);
  }
  return Object.fromEntries(versions);
}
