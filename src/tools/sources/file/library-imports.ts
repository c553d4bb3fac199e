import { normaliseSource } from './normalise-source';

const STRING_OR_COMMENT =
  /#.*|"""(?:\\[^]|[^\\])*?(?:"""|$)|'''(?:\\[^]|[^\\])*?(?:'''|$)|"(?:\\[^]|[^\\"\n])*"?|'(?:\\[^]|[^\\'\n])*'?/g;
const FROM_IMPORT = /^from ([\w.]+) import\b/;
const LIBRARY = /^(?:mcp|mcp_types|fastmcp)(?:\.|$)/;

/** Python source without its strings and comments, in which anything may be written. */
export function bareCode(code: string): string {
  return normaliseSource(code)
    .replace(/\r\n?/g, '\n')
    .replace(STRING_OR_COMMENT, '')
    .replaceAll('\\\n', ' ');
}

/** The modules of `mcp` and `fastmcp` that a file imports. With none, it is a Box-style file. */
export function libraryImports(code: string): string[] {
  if (!code.includes('mcp')) return [];
  return bareCode(code)
    .split(/[\n;:]/)
    .flatMap((statement) => modulesOf(statement.trim().replace(/\s+/g, ' ')))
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
