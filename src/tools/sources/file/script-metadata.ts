import { parse, TomlError } from 'smol-toml';
import { z } from 'zod';
import { LoadError } from '../../../sandbox/sandbox.errors';
import { pythonLines } from './python-lines';

const OPEN = /^# ?\/\/\/ script\s*$/;
const OPEN_ANY = /^# ?\/\/\/ [\w-]+\s*$/;
const CLOSE = /^# ?\/\/\/\s*$/;

const dependencyList = z.array(z.string()).default([]);
const uvSources = z.object({ uv: z.object({ sources: z.record(z.string(), z.unknown()) }) });

export interface Dependency {
  readonly requirement: string;
  readonly lineNumber: number;
}

/** The `dependencies` of a file's PEP 723 block, unchecked. */
export function scriptDependencies(lines: readonly string[]): Dependency[] {
  const [start, second] = [...pythonLines(lines)]
    .filter(({ text, begins }) => begins !== 'string' && OPEN.test(text))
    .map(({ index }) => index + 1)
    .filter((index) => blockAt(lines, index) !== undefined);
  if (start === undefined) return [];
  if (second !== undefined) {
    throw new LoadError(
      `Line ${second}: a second "# /// script" block. Merge it with the one on line ${start}.`,
    );
  }

  const toml = blockAt(lines, start) ?? [];
  const lineOf = (pattern: RegExp): number =>
    start + 1 + toml.findIndex((line) => pattern.test(line));
  const metadata = parseToml(toml, start);
  // Ignoring it would install whatever has the same name on the index.
  if (Object.keys(uvSources.safeParse(metadata.tool).data?.uv.sources ?? {}).length > 0) {
    throw new LoadError(
      `Line ${lineOf(/^[^#]*\bsources\b/)}: tool.uv.sources is not supported, as packages come ` +
        "only from the server's index. Remove it.",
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
  return requirements.map((requirement) => ({
    requirement,
    lineNumber: quotedOn.get(requirement) ?? listLine,
  }));
}

/** The TOML from line index `start` on. PEP 723 has a block that is never closed ignored. */
function blockAt(lines: readonly string[], start: number): string[] | undefined {
  let end: number | undefined;
  for (let index = start; index < lines.length; index++) {
    const line = lines[index] ?? '';
    const allowed = line.startsWith('#') || (end === undefined && line.trim() === '');
    if (!allowed || OPEN_ANY.test(line)) break;
    if (CLOSE.test(line)) end = index;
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
