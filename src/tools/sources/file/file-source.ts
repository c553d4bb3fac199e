import { Injectable } from '@nestjs/common';
import { z } from 'zod';
import { attempt } from '../../../common/attempt';
import { isSpecifier, pinnedPython, satisfies } from '../../../sandbox/environments/python-version';
import { normaliseRequirement } from '../../../sandbox/environments/requirement';
import type { Entrypoint, Instance, Program, ProgramOptions } from '../../../sandbox/program';
import { LoadError } from '../../../sandbox/sandbox.errors';
import { SandboxService } from '../../../sandbox/sandbox.service';
import type { DescribeOptions, Description, Lock, Pins, SourceKind } from '../source-kind';
import { normaliseSource } from './normalise-source';
import { readRequiredPython, readRequirements } from './requirements';

const fileSource = z.object({ kind: z.literal('file'), code: z.string() });

/** One Python file, in Box style or on an MCP library. */
export type FileSource = z.output<typeof fileSource>;

@Injectable()
export class FileSourceKind implements SourceKind<FileSource> {
  readonly schema = fileSource;

  constructor(private readonly sandbox: SandboxService) {}

  label(): string {
    return 'file';
  }

  /** Candidate locks, the most likely first, if the requirements allow several library versions. */
  private async *locks(
    { code }: FileSource,
    { previous, upgrade: fresh }: DescribeOptions<FileSource>,
  ): AsyncIterable<Pins> {
    // After an upgrade, these are newer than the ones recorded for its requirements.
    const kept = previous && this.warnings(previous.source, previous.declaration).length === 0;
    if (kept && hasSameRequirements(previous.source.code, code)) yield previous.declaration.pins;
    const specifier = readRequiredPython(code);
    const python = specifier && isSpecifier(specifier) ? [`python${specifier}`] : [];
    for (const choice of requirementChoices(code, readRequirements(code))) {
      yield await this.sandbox.resolve([...choice, ...python], { fresh });
    }
  }

  warnings({ code }: FileSource, { pins }: Lock): string[] {
    const specifier = readRequiredPython(code);
    return specifier === undefined ? [] : pythonWarnings(specifier, pins, 'file');
  }

  async describe(source: FileSource, options: DescribeOptions<FileSource>): Promise<Description> {
    const found = await firstThatLoads(this.locks(source, options), async (pins) => ({
      pins,
      listings: await this.sandbox.inspect(this.program(source, options, pins)),
    }));
    if (Object.values(found.listings).flat().length > 0) return found;
    throw new LoadError('The file declares no tool. Put @mcp.tool above a function.');
  }

  launch(source: FileSource, options: ProgramOptions, { pins }: Lock): Instance {
    return this.sandbox.instance(this.program(source, options, pins));
  }

  private program({ code }: FileSource, options: ProgramOptions, pins: Pins): Program {
    const entrypoint = (): Entrypoint => {
      const params = {
        name: options.name,
        code: normaliseSource(code),
        fastmcp: importsFastMcp(code),
      };
      return libraryImports(code).length > 0
        ? { worker: 'library', method: 'box/serve', params }
        : { worker: 'serial', method: 'box/load', params };
    };
    return { ...options, pins, entrypoint };
  }
}

/** A git branch may have moved, so a file that names a repository is always resolved again. */
function hasSameRequirements(before: string, now: string): boolean {
  const wanted = (code: string): string =>
    JSON.stringify([requirementChoices(code, readRequirements(code)), readRequiredPython(code)]);
  return attempt(() => wanted(before)) === wanted(now) && !/git\+http/i.test(wanted(now));
}

export function pythonWarnings(
  specifier: string,
  pins: Pins,
  subject: 'file' | 'project',
): string[] {
  const written = `requires-python = ${JSON.stringify(specifier.slice(0, 100))}`;
  if (!isSpecifier(specifier))
    return [`${written} is not valid, and is ignored. Write one such as ">=3.12".`];
  const version = pinnedPython(pins);
  if (version === undefined || satisfies(version, specifier)) return [];
  return [
    `No installed Python matches ${written}, so the ${subject} runs on Python ${version}. ` +
      `Install one that matches, and add the ${subject} again.`,
  ];
}

/** Tries other versions of the code's MCP library, as long as the failure looks like a version mismatch. */
export async function firstThatLoads<Candidate>(
  locks: AsyncIterable<Candidate>,
  load: (lock: Candidate) => Promise<Description>,
): Promise<Description> {
  let firstFailure: LoadError | undefined;
  try {
    for await (const lock of locks) {
      try {
        return await load(lock);
      } catch (error) {
        if (!(error instanceof LoadError && blamesLibraryVersion(error.message))) throw error;
        firstFailure ??= error;
      }
    }
  } catch (error) {
    // A traceback from another version means that the code got further there.
    if (!firstFailure || !(error instanceof LoadError) || error.message.includes('Traceback'))
      throw error;
  }
  throw firstFailure as LoadError;
}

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
  if (importsFastMcp(code)) {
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
