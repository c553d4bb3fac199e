import { posix } from 'node:path';
import { LoadError } from '../../../../sandbox/sandbox.errors';
import { parentsOf } from '../archive/project-files';
import { FASTMCP_CONFIG, type FastMcpConfig } from './fastmcp-config';
import { pathFrom } from './project-tree';
import { isAside, type PythonModule, type PythonModules } from './python-modules';

const MAX_LISTED = 20;
/** Following the imports of each file of a large package would hold up the server. */
const MAX_COMPARED = 100;
const USUAL_NAMES = ['__main__.py', 'main.py', 'server.py', 'app.py', 'run.py'];

export interface Entry {
  /** Absent where a console script names a module of a dependency. */
  readonly file?: PythonModule;
  /** Where it was named as a module. */
  readonly module?: string;
  /** A server, or a function that makes or runs one. */
  readonly attribute?: string;
  /** Whether its `if __name__ == "__main__"` block runs. */
  readonly asMain?: boolean;
}

export interface EntryHints {
  readonly given?: string;
  readonly config: FastMcpConfig;
  readonly scripts: ReadonlyMap<string, string>;
}

export function findEntry(modules: PythonModules, { given, config, scripts }: EntryHints): Entry {
  const refuse = (reason: string): never => {
    throw new LoadError(`${reason} ${adviceOnEntries(modules, scripts)}`);
  };
  if (given !== undefined) {
    const found = namedEntry(modules, scripts, given);
    return (
      found ?? refuse(`The entry ${JSON.stringify(given)} is not in the project, or is ignored.`)
    );
  }
  if (config.source) {
    const { path, entrypoint } = config.source;
    const found = namedEntry(modules, new Map(), entrypoint ? `${path}:${entrypoint}` : path);
    if (found) return { ...found, asMain: false };
    refuse(`${FASTMCP_CONFIG} names ${JSON.stringify(path)}, which is not in the project.`);
  }

  const servers = serversOf(modules);
  const commands = [...new Set(scripts.values())].map((target) => scriptEntry(modules, target));
  const serving = commands.filter(
    ({ file }) => file && servers.some((each) => modules.reach(file).has(each)),
  );
  const [command, rival] = servers.length > 0 ? serving : commands;
  if (command && !rival && (commands.length === 1 || reachesAll(modules, command, servers)))
    return command;
  const file = soleServer(modules, servers);
  if (file) return { file, asMain: true };
  if (commands[0] && commands.length === 1) return commands[0];
  return refuse(
    servers.length + commands.length > 0
      ? 'The project has more than one possible entry.'
      : 'The project has no server.',
  );
}

/** Takes `file`, `file:object`, `module`, `module:function` and a console script's name. */
export function namedEntry(
  modules: PythonModules,
  scripts: ReadonlyMap<string, string>,
  given: string,
): Entry | undefined {
  const script = scripts.get(given);
  if (script) return scriptEntry(modules, script);
  const [, target = '', attribute] =
    /^(.*?)(?::([\p{L}_][\p{L}\p{N}_.]*))?$/su.exec(given.normalize('NFC')) ?? [];
  const asMain = attribute === undefined;
  if (/\.py$|[/\\]/.test(target)) {
    const path = pathFrom('', target) ?? '/';
    const file =
      fileAt(modules, path) ??
      fileAt(modules, `${path}/__main__.py`) ??
      fileAt(modules, `${path}/__init__.py`);
    return file && { file, attribute, asMain };
  }
  const names = asMain ? [`${target}.__main__`, target] : [target];
  const module = names.find((name) => modules.named(name));
  return module === undefined
    ? undefined
    : { file: modules.named(module), module, attribute, asMain };
}

/** A single top folder may have been dropped from the archive, or kept, since the path was written. */
function fileAt(modules: PythonModules, path: string): PythonModule | undefined {
  const [first, second] = modules.all.filter((each) => each.path.endsWith(`/${path}`));
  const shortened = parentsOf(path).flatMap(
    (folder) => modules.at(path.slice(folder.length + 1)) ?? [],
  );
  const isFolderKnown = modules.all.some((each) => each.path.startsWith(`${path.split('/')[0]}/`));
  return (
    modules.at(path) ?? (second ? undefined : first) ?? (isFolderKnown ? undefined : shortened[0])
  );
}

function scriptEntry(modules: PythonModules, target: string): Entry {
  const [module = '', attribute] = target.split(':');
  return { file: modules.named(module), module, attribute };
}

function reachesAll(
  modules: PythonModules,
  { file }: Entry,
  servers: readonly PythonModule[],
): boolean {
  const reach = file && modules.reach(file);
  return servers.every((each) => reach?.has(each));
}

/** The files that make a server or, in Box style, declare tools. Tests and examples count last. */
export function serversOf(modules: PythonModules): PythonModule[] {
  const among = (files: PythonModule[]): PythonModule[] => {
    if (files.some(({ makesServer }) => makesServer))
      return files.filter((each) => each.makesServer || each.isBoxStyle);
    const onReadyMade = files.some(
      (each) => each.isBoxStyle || each.imports.includes('mcp_box.mcp'),
    );
    return onReadyMade ? files.filter(({ declaresTools }) => declaresTools) : [];
  };
  const proper = among(modules.all.filter(({ path }) => !isAside(path)));
  return proper.length > 0 ? proper : among(modules.all);
}

/** The likeliest of the files that import all of the servers, if there is one. */
function soleServer(
  modules: PythonModules,
  servers: readonly PythonModule[],
): PythonModule | undefined {
  const [first] = servers;
  if (!first) return undefined;
  const isRun = servers.some(({ makesServer }) => makesServer);
  const ranked = [...modules.reaching(first)]
    .filter(({ path }) => isAside(first.path) || !isAside(path))
    .map((file) => ({ file, rank: likelihood(file, isRun) }))
    .sort(
      (one, other) => other.rank - one.rank || other.file.imports.length - one.file.imports.length,
    )
    .slice(0, MAX_COMPARED)
    .map((each) => ({ ...each, reach: modules.reach(each.file) }))
    .filter(({ reach }) => servers.every((each) => reach.has(each)))
    .map((each) => ({
      ...each,
      tools: [...each.reach].filter(({ declaresTools }) => declaresTools).length,
    }))
    .sort(
      (one, other) =>
        other.tools - one.tools || other.rank - one.rank || other.reach.size - one.reach.size,
    );
  return ranked[0]?.file;
}

/**
 * A file that only uses a server, such as a client or a migration, ranks below the file that
 * defines it. A main block is no evidence in Box style, where it never runs.
 */
function likelihood({ path, code, makesServer, isBoxStyle }: PythonModule, isRun: boolean): number {
  const name = posix.basename(path);
  const runs = isRun && (name === '__main__.py' || /^if __name__\b|^\w+\.run\(/m.test(code));
  const isUsual = USUAL_NAMES.includes(name) && (isRun || name !== '__main__.py');
  const hasGlobalServer =
    isBoxStyle || (makesServer && /^\w+ *(:.*)?= *[\w.]*(MCP|Server)\b/m.test(code));
  const ranks = [runs && makesServer, runs && isUsual, hasGlobalServer, runs, isUsual, makesServer];
  return ranks.reduce((sum, holds) => sum * 2 + Number(holds), 0);
}

function adviceOnEntries(modules: PythonModules, scripts: ReadonlyMap<string, string>): string {
  const servers = serversOf(modules);
  const runnable = modules.all.filter(
    ({ path }) => !isAside(path) && USUAL_NAMES.includes(posix.basename(path)),
  );
  const candidates = [
    ...new Set([...scripts.keys(), ...[...servers, ...runnable].map(({ path }) => path)]),
  ];
  if (candidates.length === 0)
    return 'Put @mcp.tool above a function, or name the file that starts the server as the entry.';
  const more = candidates.length > MAX_LISTED ? `, and ${candidates.length - MAX_LISTED} more` : '';
  const toJoin = servers.length > 1 && servers.every(({ makesServer }) => !makesServer);
  return (
    `Choose one as the entry: ${candidates.slice(0, MAX_LISTED).join(', ')}${more}.` +
    (toJoin ? ' To serve the tools of all, add a file that imports each of them.' : '')
  );
}
