import { parse, TomlError } from 'smol-toml';
import { z } from 'zod';
import { attempt } from '../../../common/attempt';
import { normaliseRequirement } from '../../../sandbox/environments/requirement';
import { isOwnPackage } from '../../../sandbox/own-package';
import { LoadError } from '../../../sandbox/sandbox.errors';
import { normaliseSource } from './normalise-source';
import { pythonLines } from './python-lines';

const OPEN = '<requirements>';
const CLOSE = '</requirements>';
/** What may stand before a tag that begins its line: a comment sign or a docstring's quotes. */
const LEAD_IN = /^(?:#+|[ru]?(?:"""|'''))?$/i;

/** What a file's first `<requirements>` block and its PEP 723 block list, as written, each checked. */
export function readRequirements(code: string): string[] {
  const source = normaliseSource(code);
  const tagged = readTaggedBlock(source);
  try {
    return [...new Set([...tagged, ...scriptDependencies(source)])];
  } catch (error) {
    // If a file has <requirements>, an invalid PEP 723 block is assumed to be for another runner.
    if (tagged.length > 0 && error instanceof LoadError) return [...new Set(tagged)];
    throw error;
  }
}

function readTaggedBlock(source: string): string[] {
  if (!source.includes(OPEN)) return [];
  const lines = source.split('\n');
  const lastClose = lines.findLastIndex((line) => line.includes(CLOSE));
  const start = lines.findIndex((line, index) => opensBlock(line, index <= lastClose));
  const [first, ...rest] = lines.slice(start);
  if (start < 0 || first === undefined) return [];

  const inComments = first.trimStart().startsWith('#');
  const text = [
    first.slice(first.indexOf(OPEN) + OPEN.length),
    ...(inComments ? rest.map((line) => line.replace(/^\s*#+/, '')) : rest),
  ].join('\n');
  const end = text.indexOf(CLOSE);
  if (end < 0) {
    throw new LoadError(`Line ${start + 1}: ${OPEN} is never closed. End the block with ${CLOSE}.`);
  }

  return text
    .slice(0, end)
    .split('\n')
    .map((line) => line.replace(/(^|\s)#.*/s, '').trim())
    .flatMap((line, index) => (line ? checked(line, start + index + 1) : []));
}

/**
 * Prose and strings may mention the tag. It opens a block only if it is alone on its line, or at
 * the line's edge and closed later.
 */
function opensBlock(line: string, closed: boolean): boolean {
  const at = line.indexOf(OPEN);
  if (at < 0) return false;
  const begins = LEAD_IN.test(line.slice(0, at).trim());
  const ends = line.slice(at + OPEN.length).trim() === '';
  return closed ? begins || ends : begins && ends;
}

/** Drops `mcp-box` in any form. Files list it, often by path, so that other runners can find it. */
function checked(requirement: string, lineNumber: number): string[] {
  if (isOwnPackage(requirement)) return [];
  try {
    normaliseRequirement(requirement);
  } catch (error) {
    throw new LoadError(`Line ${lineNumber}: ${(error as Error).message}`);
  }
  return [requirement];
}

const SCRIPT_OPEN = /^# ?\/\/\/ script\s*$/;
const OPEN_ANY = /^# ?\/\/\/ [\w-]+\s*$/;
const SCRIPT_CLOSE = /^# ?\/\/\/\s*$/;

const dependencyList = z.array(z.string()).default([]);
const uvSources = z.object({ uv: z.object({ sources: z.record(z.string(), z.unknown()) }) });

/** The `requires-python` of a file's PEP 723 block, unchecked. */
export function readRequiredPython(code: string): string | undefined {
  const block = attempt(() => scriptBlock(normaliseSource(code)));
  const value = block?.metadata['requires-python'];
  return typeof value === 'string' ? value.trim() || undefined : JSON.stringify(value);
}

interface ScriptBlock {
  /** The number of its opening line. */
  readonly start: number;
  readonly toml: readonly string[];
  readonly metadata: Record<string, unknown>;
}

function scriptBlock(source: string): ScriptBlock | undefined {
  if (!source.includes('/// script')) return undefined;
  const lines = source.split('\n');
  const [start, second] = [...pythonLines(lines)]
    .filter(({ text, begins }) => begins !== 'string' && SCRIPT_OPEN.test(text))
    .map(({ index }) => index + 1)
    .filter((index) => blockAt(lines, index) !== undefined);
  if (start === undefined) return undefined;
  if (second !== undefined) {
    throw new LoadError(
      `Line ${second}: a second "# /// script" block. Merge it with the one on line ${start}.`,
    );
  }

  const toml = blockAt(lines, start) ?? [];
  return { start, toml, metadata: parseToml(toml, start) };
}

/** The `dependencies` of a file's PEP 723 block, each checked. */
function scriptDependencies(source: string): string[] {
  const block = scriptBlock(source);
  if (!block) return [];
  const { start, toml, metadata } = block;
  const lineOf = (pattern: RegExp): number =>
    start + 1 + toml.findIndex((line) => pattern.test(line));
  // Ignoring it would install whatever has the same name on the index.
  const sources = Object.keys(uvSources.safeParse(metadata.tool).data?.uv.sources ?? {});
  if (!sources.every(isOwnPackage)) {
    throw new LoadError(
      `Line ${lineOf(/^[^#]*\bsources\b/)}: tool.uv.sources is not supported. Remove it, and ` +
        'write a repository among the dependencies, as "name @ git+https://host/repo.git".',
    );
  }

  const listLine = lineOf(/^\s*["']?dependencies\b/);
  const { data: requirements } = dependencyList.safeParse(metadata.dependencies);
  if (!requirements) {
    throw new LoadError(
      `Line ${listLine}: dependencies must be a list of strings, such as ["httpx>=0.27"].`,
    );
  }
  const quotedOn = linesOfStrings(toml, start);
  return requirements.flatMap((line) => checked(line.trim(), quotedOn.get(line) ?? listLine));
}

/** The TOML from line index `start` on. As PEP 723 requires, an unclosed block is ignored. */
function blockAt(lines: readonly string[], start: number): string[] | undefined {
  let end: number | undefined;
  for (let index = start; index < lines.length; index++) {
    const line = lines[index] ?? '';
    const allowed = line.startsWith('#') || (end === undefined && line.trim() === '');
    if (!allowed || OPEN_ANY.test(line)) break;
    if (SCRIPT_CLOSE.test(line)) end = index;
  }
  if (end === undefined) return undefined;
  return lines.slice(start, end).map((line) => line.replace(/^# ?/, ''));
}

function parseToml(toml: readonly string[], start: number): Record<string, unknown> {
  try {
    return parse(toml.join('\n'));
  } catch (error) {
    if (!(error instanceof TomlError)) throw error;
    // The rest of the message quotes the text, where a URL may hold a password.
    const [, reason = 'it cannot be read'] = /: (.*)/.exec(error.message) ?? [];
    throw new LoadError(
      `Line ${start + error.line}: the "# /// script" block is not valid TOML (${reason}).`,
    );
  }
}

/** The parser keeps no positions. */
function linesOfStrings(toml: readonly string[], start: number): Map<string, number> {
  const found = new Map<string, number>();
  toml.forEach((line, index) => {
    for (const [token] of line.matchAll(/"[^"]*"|'[^']*'|#.*/g)) {
      if (!token.startsWith('#')) found.set(token.slice(1, -1), start + index + 1);
    }
  });
  return found;
}
