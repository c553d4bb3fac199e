import { normaliseRequirement } from '../../../sandbox/environments/requirement';
import { LoadError } from '../../../sandbox/sandbox.errors';
import { normaliseSource } from './normalise-source';
import { scriptDependencies } from './script-metadata';

const OPEN = '<requirements>';
const CLOSE = '</requirements>';
/** What may stand before a tag that begins its line: a comment sign or a docstring's quotes. */
const LEAD_IN = /^(?:#+|[ru]?(?:"""|'''))?$/i;

/** What a file's first `<requirements>` block and its PEP 723 block list, as written, each checked. */
export function readRequirements(code: string): string[] {
  const lines = normaliseSource(code).split('\n');
  const tagged = readTaggedBlock(lines);
  try {
    const inMetadata = scriptDependencies(lines).map(({ requirement, lineNumber }) =>
      checked(requirement.trim(), lineNumber),
    );
    return [...new Set([...tagged, ...inMetadata])];
  } catch (error) {
    // Such a file has said what it needs here, and its other block is for some other runner.
    if (tagged.length > 0 && error instanceof LoadError) return [...new Set(tagged)];
    throw error;
  }
}

function readTaggedBlock(lines: readonly string[]): string[] {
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
    .flatMap((line, index) => readLine(line, start + index + 1));
}

/** Prose and strings may mention the tag. A block's tag stands alone, or at an edge and closed. */
function opensBlock(line: string, closed: boolean): boolean {
  const at = line.indexOf(OPEN);
  if (at < 0) return false;
  const begins = LEAD_IN.test(line.slice(0, at).trim());
  const ends = line.slice(at + OPEN.length).trim() === '';
  return closed ? begins || ends : begins && ends;
}

function readLine(line: string, lineNumber: number): string[] {
  const requirement = line.replace(/(^|\s)#.*/s, '').trim();
  return requirement === '' ? [] : [checked(requirement, lineNumber)];
}

function checked(requirement: string, lineNumber: number): string {
  try {
    normaliseRequirement(requirement);
  } catch (error) {
    throw new LoadError(`Line ${lineNumber}: ${(error as Error).message}`);
  }
  return requirement;
}
