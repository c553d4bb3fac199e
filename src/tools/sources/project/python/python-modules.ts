import { posix } from 'node:path';
import { decodeBytes } from '../../../../common/text';
import { libraryImports, withoutStrings } from '../../file/mcp-libraries';
import { parentsOf } from '../archive/project-files';
import { folderOf, type ProjectTree } from './project-tree';

/** Past this a file is data or generated, and reading on would hold up the server. */
const MAX_SCANNED_BYTES = 512 * 1024;
const IMPORT =
  /(?:^|[;:])[ \t]*(?:from[ \t]+([.\p{L}\p{N}_]+)[ \t]+)?import\b[ \t]*(\([^()]*\)|[^\n;]*)/gmu;
const SERVER =
  /(?<!uvicorn\.)\b(?:FastMCP|MCPServer|Server)(?:\[[\w, ]*\])?(?:\.from_\w+|\.as_proxy)?\(|\(\s*(?:FastMCP|MCPServer)\s*\):/;
const DECLARATION = /@[\w.]+\.(?:tool|resource|prompt|call_tool)\b|\.(?:add_)?tool\(/;
const IMPORTS_BY_NAME = /\b(?:import_module|iter_modules|walk_packages|__import__)\(/;

/** What scanning a file's text has found. */
export interface PythonModule {
  readonly path: string;
  /** Without strings and comments. */
  readonly code: string;
  /** Dotted names, as written. `from a import b` gives both `a` and `a.b`. */
  readonly imports: readonly string[];
  readonly usesLibrary: boolean;
  /** It makes a server of an MCP library. */
  readonly makesServer: boolean;
  readonly declaresTools: boolean;
  /** It declares them on the Box's ready-made `mcp`. */
  readonly isBoxStyle: boolean;
}

export function scanModule(path: string, text: string): PythonModule {
  const code = withoutStrings(text);
  const imports = [...code.matchAll(IMPORT)].flatMap(([, from, list = '']) => {
    const names = list.split(',').flatMap((clause) => /[.\p{L}\p{N}_]+/u.exec(clause)?.[0] ?? []);
    return from
      ? [from, ...names.map((name) => from + (from.endsWith('.') ? '' : '.') + name)]
      : names;
  });
  const usesLibrary = libraryImports(code).length > 0;
  const declaresTools = DECLARATION.test(code);
  const setsMcp = /\bmcp\s*[:=,)]/.test(code) || imports.some((name) => name.endsWith('.mcp'));
  const hasReadyMade =
    imports.includes('mcp_box.mcp') ||
    code.includes('mcp_box.mcp.') ||
    (code.includes('@mcp.') && !setsMcp);
  const makesServer = usesLibrary && SERVER.test(code);
  return {
    path,
    code,
    imports,
    usesLibrary,
    makesServer,
    declaresTools,
    isBoxStyle: declaresTools && hasReadyMade,
  };
}

/** A project's Python files, and which of them import which. */
export class PythonModules {
  private readonly imported = new Map<PythonModule, PythonModule[]>();

  constructor(
    private readonly byPath: ReadonlyMap<string, PythonModule>,
    private readonly roots: readonly string[],
    /** The names by which code may import the project's own directory, as a package. */
    readonly ownNames: readonly string[] = [],
  ) {}

  static async scan(tree: ProjectTree): Promise<Map<string, PythonModule>> {
    const modules = new Map<string, PythonModule>();
    for (const path of [...tree.files].sort()) {
      const bytes = path.endsWith('.py') && (await tree.bytes(path));
      if (bytes)
        modules.set(path, scanModule(path, decodeBytes(bytes.subarray(0, MAX_SCANNED_BYTES))));
    }
    return modules;
  }

  get all(): PythonModule[] {
    return [...this.byPath.values()];
  }

  at(path: string): PythonModule | undefined {
    return this.byPath.get(path);
  }

  /** The module with that dotted name, from the first of the folders that has it. */
  named(name: string, folders = this.roots): PythonModule | undefined {
    const paths = folders.map((folder) => posix.join(folder, ...name.split('.')));
    return paths.flatMap(
      (path) => this.at(posix.join(path, '__init__.py')) ?? this.at(`${path}.py`) ?? [],
    )[0];
  }

  /** The module, and all that importing it may import. */
  reach(start: PythonModule): Set<PythonModule> {
    const reached = new Set([start]);
    for (const module of reached) for (const each of this.importedBy(module)) reached.add(each);
    return reached;
  }

  /** The modules that import this one, directly or indirectly. */
  reaching(target: PythonModule): Set<PythonModule> {
    const importers = new Map<PythonModule, PythonModule[]>(this.all.map((each) => [each, []]));
    for (const module of this.all)
      for (const each of this.importedBy(module)) importers.get(each)?.push(module);
    const reached = new Set([target]);
    for (const module of reached) for (const each of importers.get(module) ?? []) reached.add(each);
    return reached;
  }

  /** Whether one of `importers` imports something under `top`, treating `folder` as an import root. */
  isImportedFrom(folder: string, top: string, importers: Iterable<PythonModule>): boolean {
    return [...importers].some(({ imports }) =>
      imports.some(
        (name) => name.split('.')[0] === top && !isLibrary(name) && this.named(name, [folder]),
      ),
    );
  }

  private importedBy(module: PythonModule): PythonModule[] {
    let found = this.imported.get(module);
    if (!found) {
      const packages = parentsOf(module.path).map((folder) => this.at(`${folder}/__init__.py`));
      const written = module.imports.map((name) => this.resolve(module, name));
      found = [...packages, ...written, ...this.importedByName(module)].filter(
        (each) => each !== undefined,
      );
      this.imported.set(module, found);
    }
    return found;
  }

  /**
   * Dynamic imports cannot be followed, so such a file is assumed to import all tools in the
   * folders below it.
   */
  private importedByName({ path, code }: PythonModule): PythonModule[] {
    if (!IMPORTS_BY_NAME.test(code)) return [];
    const below = path.slice(0, path.lastIndexOf('/') + 1);
    return this.all.filter(
      (each) =>
        each.declaresTools &&
        !each.makesServer &&
        each.path.startsWith(below) &&
        !isAside(each.path),
    );
  }

  private resolve({ path }: PythonModule, name: string): PythonModule | undefined {
    if (isLibrary(name)) return undefined;
    const [, dots = '', rest = ''] = /^(\.*)(.*)/.exec(name) ?? [];
    if (dots) return this.named(rest, [posix.join(folderOf(path), '../'.repeat(dots.length - 1))]);
    const [top = '', ...inner] = name.split('.');
    const found = this.named(name, [...this.roots, ...parentsOf(path).reverse()]);
    return found ?? (this.ownNames.includes(top) ? this.named(inner.join('.'), ['']) : undefined);
  }
}

function isLibrary(name: string): boolean {
  return /^(mcp|fastmcp|mcp_box)(\.|$)/.test(name);
}

/** Tests, examples and the like, whose servers are not the project's. */
export function isAside(path: string): boolean {
  return (
    /(^|\/)(tests?|testing|examples?|samples?|demos?|docs?|bench(marks?)?|templates?|\.[^/]+)\//i.test(
      path,
    ) ||
    /^(scripts|build|dist)\//.test(path) ||
    /(^|\/)((test|example|demo)_[^/]*|[^/]*_(test|example)|conftest|tests?|example)\.py$/.test(path)
  );
}
