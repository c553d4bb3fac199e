// Which MCP library a Python file imports, and which versions of it the file may be written for.
import { normaliseRequirement } from '../../../sandbox/environments/requirement';
import { normaliseSource } from './normalise-source';

const SDK_1 = 'mcp>=1.2,<2';
const SDK_2 = 'mcp>=2,<3';
/** Newest first. */
const FASTMCP = ['fastmcp>=2', 'fastmcp>=2,<4', 'fastmcp>=2,<3'];

/** Names that only SDK 2 has, for a file whose modules are in both versions. */
const SDK_2_NAMES =
  /\b(?:MCPServer|MCPError|ServerRequestContext|mcp_types|on_(?:list|call)_tools?)\b/;
/**
 * Methods of `Context` that `fastmcp` 4 dropped. A missing one would fail only at call time, not at
 * import.
 */
const BEFORE_FASTMCP_4 = /\b(?:ctx|context)\.(?:sample|sample_step|list_roots)\(/;
const WRONG_VERSION =
  /^(?:(?:Import|ModuleNotFound)Error: .*'(?:fast)?mcp[.']|(?:Type|Attribute)Error: .*\b(?:FastMCP|Server)\b)/m;

/**
 * The file's requirements plus the library that it imports, unless they already pin it. If the
 * imports fit several versions, there are several choices, the most likely first.
 */
export function requirementChoices(code: string, requirements: readonly string[]): string[][] {
  const pinned = new Set(requirements.map(pinnedPackage));
  const isOpen = (line: string): boolean => !pinned.has(/^\w+/.exec(line)?.[0]);
  const [first = [], ...others] = libraryChoices(code);
  return [first, ...others.filter((lines) => lines.every(isOpen))].map((lines) => [
    ...requirements,
    ...lines.filter(isOpen),
  ]);
}

/** Whether an import's failure says that the file was written for another version of its library. */
export function blamesLibraryVersion(failure: string): boolean {
  return WRONG_VERSION.test(failure);
}

function libraryChoices(code: string): string[][] {
  const modules = libraryImports(code);
  if (modules.length === 0) return [];
  const imports = (name: string): boolean => modules.some((each) => each.startsWith(name));
  const named = [
    ...(imports('mcp.server.mcpserver') ? [SDK_2] : []),
    ...(imports('mcp.server.fastmcp') ? [SDK_1] : []),
  ];
  const bare = bareCode(code);
  if (imports('fastmcp')) {
    const versions = FASTMCP.slice(BEFORE_FASTMCP_4.test(bare) ? 1 : 0);
    return versions.map((version) => [version, ...named.slice(0, 1)]);
  }
  const guessed = SDK_2_NAMES.test(bare) ? [SDK_2, SDK_1] : [SDK_1, SDK_2];
  return (named.length > 0 ? named : guessed).map((sdk) => [sdk]);
}

/** A lower bound alone pins nothing: `mcp>=1.2` was written before there was an SDK 2. */
function pinnedPackage(requirement: string): string | undefined {
  const [head = ''] = normaliseRequirement(requirement).split(';');
  return /==|~=|<|^mcp\b.*>=?2/.test(head) ? /^[\w-]+/.exec(head)?.[0] : undefined;
}

const STRING_OR_COMMENT =
  /#.*|"""(?:\\[^]|[^\\])*?(?:"""|$)|'''(?:\\[^]|[^\\])*?(?:'''|$)|"(?:\\[^]|[^\\"\n])*"?|'(?:\\[^]|[^\\'\n])*'?/g;
const IMPORT_STATEMENT = /(?:^|[\n;:])[^\S\n]*((?:from|import)\b[^\n;:]*)/g;
const FROM_IMPORT = /^from ([\w.]+) import\b/;
const LIBRARY = /^(?:mcp|mcp_types|fastmcp)(?:\.|$)/;

/** Python source without its strings and comments, in which anything may be written. */
export function withoutStrings(code: string): string {
  return code.replace(/\r\n?/g, '\n').replace(STRING_OR_COMMENT, '').replaceAll('\\\n', ' ');
}

function bareCode(code: string): string {
  return withoutStrings(normaliseSource(code));
}

/** The modules of `mcp` and `fastmcp` that a file imports. With none, it is a Box-style file. */
export function libraryImports(code: string): string[] {
  if (!code.includes('mcp')) return [];
  return [...bareCode(code).matchAll(IMPORT_STATEMENT)]
    .flatMap(([, statement = '']) => modulesOf(statement.trim().replace(/\s+/g, ' ')))
    .filter((module) => LIBRARY.test(module));
}

export function importsFastMcp(code: string): boolean {
  return libraryImports(code).some((module) => module.startsWith('fastmcp'));
}

function modulesOf(statement: string): string[] {
  if (!statement.startsWith('import ')) return FROM_IMPORT.exec(statement)?.slice(1, 2) ?? [];
  const clauses = statement.slice('import '.length).split(',');
  return clauses.map((clause) => clause.trim().replace(/ .*/, ''));
}
