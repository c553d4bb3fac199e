import { posix } from 'node:path';
import { isOwnPackage } from '../../../../sandbox/own-package';
import { LoadError } from '../../../../sandbox/sandbox.errors';
import { FASTMCP_CONFIG, type FastMcpConfig } from './fastmcp-config';
import { poetryRequirement, poetrySpecifier } from './poetry';
import { folderOf, pathFrom, type ProjectTree } from './project-tree';
import {
  dependencyFiles,
  gitUrlOf,
  importRoots,
  nameOf,
  type PackageSource,
  type Pyproject,
  readPyproject,
} from './pyproject';
import {
  checkedRequirement,
  formatRequirement,
  outsideProject,
  packageName,
  partsOf,
} from './requirement-parts';
import { readRequirementsFile } from './requirements-file';
import { localFolder, lockedFor, lockedRequirements, uvLock } from './uv-lock';

export const MANIFESTS = ['pyproject.toml', 'requirements.txt'];
const STALE_LOCK =
  'uv.lock does not match pyproject.toml, so its versions are kept only if they all still fit. Run uv lock.';

/** A package whose code is in the project, and is run from there. */
export interface LocalPackage {
  readonly folder: string;
  readonly pyproject: Pyproject;
}

/** What a project says that it needs. It is read without running any of its code. */
export class Dependencies {
  readonly packages: LocalPackage[] = [];
  readonly warnings: string[] = [];
  /** Specifiers, unchecked. */
  readonly python: string[] = [];
  private readonly declared: string[] = [];
  /** Requirements that are listed outside any pyproject.toml, and so are not in a lock. */
  private readonly unlocked: string[] = [];
  private readonly visited = new Set<string>();
  private locked?: { readonly requirements: string[]; readonly isStale: boolean };

  private constructor(private readonly tree: ProjectTree) {}

  /** `folder` has the project's manifest. */
  static async of(
    tree: ProjectTree,
    folder: string,
    { environment }: FastMcpConfig,
  ): Promise<Dependencies> {
    const found = new Dependencies(tree);
    await found.addPackage(folder);
    await found.addLock(folder);
    const requirements = posix.join(folder, 'requirements.txt');
    const isSilent = found.declared.length === 0;
    if (isSilent && tree.has(requirements)) await found.addFile(requirements, found.unlocked);
    else if (isSilent && ['setup.py', 'Pipfile'].some((name) => tree.has(posix.join(folder, name))))
      found.warnings.push(
        'setup.py and Pipfile are not read. List dependencies in pyproject.toml or requirements.txt.',
      );
    if (environment) await found.addEnvironment(environment);
    return found;
  }

  /** The best first. There is a second only where a lock is stale. */
  get requirementSets(): string[][] {
    const loose = [...this.declared, ...this.unlocked];
    if (!this.locked) return [loose];
    const { requirements, isStale } = this.locked;
    return isStale ? [[...requirements, ...loose], loose] : [[...requirements, ...this.unlocked]];
  }

  get importRoots(): string[] {
    return [
      ...new Set(
        this.packages.flatMap(({ folder, pyproject }) => importRoots(this.tree, folder, pyproject)),
      ),
    ];
  }

  private async addEnvironment(
    environment: NonNullable<FastMcpConfig['environment']>,
  ): Promise<void> {
    const { python, dependencies, requirements, project, editable } = environment;
    if (python) this.python.push(/^\d+\.\d+(\.\d+)?$/.test(python) ? `==${python}.*` : python);
    this.unlocked.push(
      ...(dependencies ?? []).flatMap((line) => checkedRequirement(line, FASTMCP_CONFIG)),
    );
    if (requirements) await this.addFile(pathFrom('', requirements) ?? requirements, this.unlocked);
    for (const path of [project ?? [], editable ?? []].flat())
      await this.addPackage(this.folderAt('', path, FASTMCP_CONFIG), [], this.unlocked);
  }

  private async addFile(path: string, into: string[]): Promise<void> {
    const { requirements, local, warnings } = await readRequirementsFile(this.tree, path);
    into.push(...requirements);
    this.warnings.push(...warnings);
    for (const { folder, extras } of local) await this.addPackage(folder, extras, into);
  }

  private async addPackage(
    folder: string,
    extras: readonly string[] = [],
    into = this.declared,
  ): Promise<void> {
    let known = this.packages.find((each) => each.folder === folder);
    if (!known) {
      this.packages.push((known = { folder, pyproject: await readPyproject(this.tree, folder) }));
      await this.addRequired(known, into);
    }
    const optional = Object.entries(known.pyproject.project?.['optional-dependencies'] ?? {});
    for (const [extra, lines] of optional) {
      const key = `${folder}[${extra}]`;
      if (!extras.includes(packageName(extra)) || this.visited.has(key)) continue;
      this.visited.add(key);
      for (const line of lines) await this.addLine(known, line, into);
    }
  }

  private async addRequired(owner: LocalPackage, into: string[]): Promise<void> {
    const { project, tool } = owner.pyproject;
    const { python, ...poetry } = tool?.poetry?.dependencies ?? {};
    const specifier = project?.['requires-python'] ?? poetrySpecifier(python?.[0]?.version);
    if (specifier.trim()) this.python.push(specifier);
    for (const line of project?.dependencies ?? []) await this.addLine(owner, line, into);
    for (const file of dependencyFiles(owner.pyproject))
      await this.addFile(pathFrom(owner.folder, file) ?? file, into);
    for (const [name, choices] of Object.entries(project?.dependencies ? {} : poetry)) {
      for (const each of choices.filter(({ optional }) => !optional))
        await this.addLine(owner, poetryRequirement(name, each), into, [each]);
    }
  }

  /** Ignoring a package's source would install whatever has the same name on the index. */
  private async addLine(
    owner: LocalPackage,
    line: string,
    into: string[],
    given?: PackageSource[],
  ): Promise<void> {
    if (isOwnPackage(line)) return;
    const place = posix.join(owner.folder, 'pyproject.toml');
    const parts = partsOf(line);
    if (parts.name === packageName(nameOf(owner.pyproject) ?? '-'))
      return this.addPackage(owner.folder, parts.extras, into);
    for (const source of given ?? this.sourcesOf(owner, parts.name)) {
      const { path, workspace, git, url, index, marker } = source;
      if (index && !this.tree.has(posix.join(owner.folder, 'uv.lock')))
        this.warnings.push(
          `${place}: ${parts.name} is taken from the server's index, not from "${index}".`,
        );
      if (path !== undefined || workspace) {
        const folder =
          path === undefined
            ? await this.member(parts.name, place)
            : this.folderAt(owner.folder, path, place);
        await this.addPackage(folder, parts.extras, into);
      } else {
        const address = git ? gitUrlOf(source) : url;
        const written = address
          ? formatRequirement(parts, ` @ ${address}`, [parts.marker, marker])
          : line;
        into.push(...checkedRequirement(written, place));
      }
    }
  }

  /** Workspace members inherit the sources of the workspace's root. */
  private sourcesOf(owner: LocalPackage, name: string): PackageSource[] {
    const sources = [owner, ...this.packages.slice(0, 1)].flatMap(({ pyproject, folder }) =>
      Object.entries(pyproject.tool?.uv?.sources ?? {}).map(([key, list]) => ({
        key,
        list,
        folder,
      })),
    );
    const found = sources.find(({ key }) => packageName(key) === name);
    if (!found) return [{}];
    const toRoot = posix.relative(`/${owner.folder}`, `/${found.folder}`);
    return found.list.map((each) =>
      each.path && toRoot ? { ...each, path: posix.join(toRoot, each.path) } : each,
    );
  }

  private async member(name: string, place: string): Promise<string> {
    for (const path of this.tree.files) {
      if (posix.basename(path) !== 'pyproject.toml') continue;
      // Templates and test data may hold files of that name which are not valid.
      const pyproject = await readPyproject(this.tree, folderOf(path)).catch(() => ({}));
      if (packageName(nameOf(pyproject) ?? '') === name) return folderOf(path);
    }
    throw new LoadError(
      `${place}: ${name} is a member of a workspace, and is not in the project. Add the workspace's root, and name the entry.`,
    );
  }

  private folderAt(from: string, path: string, place: string): string {
    const folder = pathFrom(from, path);
    if (folder === undefined || !this.tree.hasFolder(folder)) throw outsideProject(place, path);
    return folder;
  }

  /** A workspace has one lock, at its root. */
  private async addLock(folder: string): Promise<void> {
    const home = [folder, ''].find((each) => this.tree.has(posix.join(each, 'uv.lock')));
    const lock = home !== undefined && (await this.tree.toml(posix.join(home, 'uv.lock'), uvLock));
    if (!lock) return;
    const lockedAt = (wanted: string): (typeof lock.package)[number] | undefined =>
      lock.package.find((each) => pathFrom(home, localFolder(each) ?? '/') === wanted);
    const root = lockedAt(folder);
    const declared = this.packages[0]?.pyproject.project;
    if (!root) return void (declared && home === folder && this.warnings.push(STALE_LOCK));

    const isStale = this.packages.some(({ folder: each, pyproject: { project } }) => {
      const was = lockedAt(each);
      if (!project || project.dynamic?.includes('dependencies')) return false;
      return !was || summary(lockedFor(was)) !== summary(project.dependencies ?? []);
    });
    if (isStale) this.warnings.push(STALE_LOCK);
    const wanted = new Set((declared?.dependencies ?? []).map((line) => partsOf(line).name));
    const roots = root.dependencies.filter(({ name }) => !isStale || wanted.has(name));
    this.locked = { requirements: lockedRequirements(lock, roots), isStale };
  }
}

/** uv rewrites markers and drops URLs, so only names, extras and versions are compared. */
function summary(lines: readonly string[]): string {
  const short = lines.map((line) => {
    const { name, extras } = partsOf(line);
    const clauses =
      line
        .replace(/[;@].*/s, '')
        .replace(/\s/g, '')
        .match(/[<>=!~]+[^,)]+/g) ?? [];
    return [
      name,
      ...extras.toSorted(),
      ...clauses.map((each) => each.replace(/(\.0)+$/, '')).sort(),
    ].join();
  });
  return [...new Set(short)].sort().join('\n');
}
