import { LoadError } from '../../../sandbox/sandbox.errors';
import { pythonLines } from './python-lines';

/**
 * Removes a BOM, a Markdown fence and common indentation, and converts line ends to LF. Line
 * numbers are preserved, and valid Python keeps its meaning. Throws `LoadError` if the Markdown is
 * ambiguous.
 */
export function normaliseSource(code: string): string {
  return dedent(unfence(code.replace(/^\uFEFF+/, '').replace(/\r\n?/g, '\n')));
}

const FIRST_INDENT = /(?:^|\n)([^\S\n]*)[^\s#]/;

function holdsCode(line: string): boolean {
  return /^\s*[^\s#]/.test(line);
}

function dedent(code: string): string {
  const [, margin = ''] = FIRST_INDENT.exec(code) ?? [];
  if (!/^[ \t]+$/.test(margin)) return code;
  const scanned = [...pythonLines(code.split('\n'))];
  const statements = scanned.filter(
    ({ text, begins }) => begins === 'statement' && holdsCode(text),
  );
  if (!statements.every(({ text }) => text.startsWith(margin))) return code;
  const written = scanned.filter(({ text }) => text.trim() !== '');

  // A Python-aware editor indents the code but not multi-line strings. So strings are dedented only
  // if all their lines are indented.
  const stringsShifted = written.every(
    ({ text, begins }) => begins !== 'string' || text.startsWith(margin),
  );
  return scanned
    .map(({ text, begins }) =>
      text.startsWith(margin) && (stringsShifted || begins !== 'string')
        ? text.slice(margin.length)
        : text,
    )
    .join('\n');
}

const FENCE = /^[ \t]*(`{3,}(?!`)|~{3,}(?!~))([^`]*)$/;
const PYTHON_TAG = /^[{.]*i?py(?:thon)?[\d.]*\b/i;
const TOOL_DECORATOR = /^\s*@\w+\.(?:tool|resource|prompt)(?:\(|\s*$)/;

interface Block {
  readonly open: number;
  readonly close: number;
  readonly tag: string;
}

/**
 * Blanks everything in a Markdown text except its code: the block tagged as Python, else the
 * untagged one, else the only one. A fence inside a string is ordinary text.
 */
function unfence(code: string): string {
  // Most files have no fence, and need not be scanned.
  if (!/```|~~~/.test(code)) return code;
  const lines = code.split('\n');
  const blocks = findBlocks(lines);
  const tagged = blocks.filter(({ tag }) => PYTHON_TAG.test(tag));
  const untagged = blocks.filter(({ tag }) => tag === '');
  const [block, rival] = [tagged, untagged].find((found) => found.length > 0) ?? blocks;
  if (!block) return code;
  if (rival) {
    throw new LoadError(
      `Lines ${block.open + 1} and ${rival.open + 1} each open a Markdown code block, so it is ` +
        'not clear which is the file. Send only the code.',
    );
  }
  const inside = (index: number): boolean => index > block.open && index < block.close;
  const stray = lines.findIndex((line, index) => !inside(index) && TOOL_DECORATOR.test(line));
  if (stray >= 0) {
    throw new LoadError(
      `Line ${stray + 1} is code outside the Markdown code block that line ${block.open + 1} ` +
        'opens. Send only the code.',
    );
  }
  return lines.map((line, index) => (inside(index) ? line : '')).join('\n');
}

function findBlocks(lines: readonly string[]): Block[] {
  const blocks: Block[] = [];
  for (let opening = nextFence(lines, 0); opening;) {
    const { index: open, marks, tag } = opening;
    const closing = nextFence(lines, open + 1, marks);
    // Unlike a backtick, a tilde is Python: `~~~x` inverts three times.
    if (!closing && marks.startsWith('~')) break;
    if (!closing) {
      throw new LoadError(
        `Line ${open + 1}: the Markdown fence is unmatched, or a string after it is never ` +
          'closed. Check that the code is complete, and remove the fence.',
      );
    }
    blocks.push({ open, close: closing.index, tag });
    opening = nextFence(lines, closing.index + 1);
  }
  return blocks;
}

type Fence = { index: number; marks: string; tag: string };

/** Given the marks of an opening fence, only a fence that closes it counts. */
function nextFence(lines: readonly string[], start: number, opening?: string): Fence | undefined {
  for (const { index, text, begins } of pythonLines(lines, start)) {
    const [, marks, info = ''] = FENCE.exec(text) ?? [];
    if (!marks || begins === 'string') continue;
    const tag = info.trim();
    if (!opening || (!tag && marks.startsWith(opening))) return { index, marks, tag };
  }
  return undefined;
}
