import { normaliseRequirement } from '../sandbox/environments/requirement';
import { LoadError } from '../sandbox/sandbox.errors';

const OPEN = '<requirements>';
const CLOSE = '</requirements>';
/** The tag opens a block only at the start of a line, a comment or a docstring: not in prose. */
const OPENING = /^\s*(?:(#+)\s*|[rRuU]?(?:"""|''')\s*)?<requirements>/;

/** The lines of a tool file's first `<requirements>` block, as written, each checked. */
export function readRequirements(code: string): string[] {
  const lines = code.split(/\r\n|\r|\n/);
  const start = lines.findIndex((line) => OPENING.test(line));
  const [opening, comment] = OPENING.exec(lines[start] ?? '') ?? [];
  if (opening === undefined) return [];

  const block = lines.slice(start).map((line, index) => {
    if (index === 0) return line.slice(opening.length);
    return comment ? line.replace(/^\s*#+/, '') : line;
  });
  const text = block.join('\n');
  const end = text.indexOf(CLOSE);
  if (end < 0) {
    throw new LoadError(`Line ${start + 1}: ${OPEN} is never closed. End the block with ${CLOSE}.`);
  }

  return text
    .slice(0, end)
    .split('\n')
    .flatMap((line, index) => readLine(line, start + index + 1));
}

function readLine(line: string, lineNumber: number): string[] {
  const requirement = line.replace(/(^|\s)#.*/s, '').trim();
  if (requirement === '') return [];
  try {
    normaliseRequirement(requirement);
  } catch (error) {
    throw new LoadError(`Line ${lineNumber}: ${(error as Error).message}`);
  }
  return [requirement];
}
