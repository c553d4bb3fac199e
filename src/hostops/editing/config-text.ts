import { type Directive, parseConfigLine } from '../ssh/config-line';
import { configWord } from './host-block';

const HEADER = '# Hosts added by MCP Box. add_host and remove_host rewrite the blocks they name.\n';
const COMMENT = /^\s*#/;

/** Adds the block last, in place of any that the alias had. */
export function withHost(text: string, alias: string, block: string): string {
  const rest = withoutHost(text, alias) || HEADER;
  const gap = /\n\r?\n$/.test(rest) ? '' : rest.endsWith('\n') ? '\n' : '\n\n';
  return `${rest}${gap}${block}`;
}

/** Leaves all other blocks as they are. A block that the alias shares stays for its other names. */
export function withoutHost(text: string, alias: string): string {
  let kept = '';
  const blocks = blocksOf(text);
  for (const [index, [first = '', ...body]] of blocks.entries()) {
    const { keyword, values = [] } = directiveOf(first) ?? {};
    const others = values.filter((name) => name !== alias);
    if (keyword !== 'host' || others.length === values.length) {
      kept += first + body.join('');
    } else if (others.length > 0) {
      kept += first.replace(/^[^\r\n]*/, () => hostLine(others)) + body.join('');
    } else {
      const notes = closingComments(body);
      const isLast = index === blocks.length - 1 && notes === '';
      kept = isLast ? kept.replace(/(?<=\n)\r?\n$/, '') : kept + notes;
    }
  }
  return kept;
}

/** First, since ssh takes the first value it finds, and a later line would belong to a block. */
export function withInclude(text: string, path: string): string {
  const pattern = path.replace(/[\\*?[\]]/g, '\\$&');
  const line = `Include ${configWord(pattern)}${/^[^\n]*\r\n/.test(text) ? '\r\n' : '\n'}`;
  return text.startsWith(line) ? text : line + text;
}

/** The options of each alias. Undefined for one that shares a block, or has several. */
export function optionsByAlias(text: string): Map<string, Directive[] | undefined> {
  const found = new Map<string, Directive[] | undefined>();
  for (const block of blocksOf(text)) {
    const [first, ...options] = block.flatMap((line) => directiveOf(line) ?? []);
    if (first?.keyword !== 'host') continue;
    for (const alias of first.values) {
      found.set(alias, first.values.length > 1 || found.has(alias) ? undefined : options);
    }
  }
  return found;
}

function directiveOf(line: string): Directive | undefined {
  return parseConfigLine(line.replace(/\n$/, ''));
}

function hostLine(patterns: readonly string[]): string {
  const words = patterns.map((name) => (/^[\w.*?!-]+$/.test(name) ? name : configWord(name)));
  return `Host ${words.join(' ')}`;
}

function blocksOf(text: string): string[][] {
  const blocks: string[][] = [];
  for (const line of text.split(/(?<=\n)/)) {
    const keyword = directiveOf(line)?.keyword;
    if (blocks.length === 0 || keyword === 'host' || keyword === 'match') blocks.push([]);
    blocks.at(-1)?.push(line);
  }
  return blocks;
}

/** Comments after a block's last option usually speak of the next block. */
function closingComments(body: readonly string[]): string {
  const tail = body.slice(body.findLastIndex((line) => directiveOf(line) !== undefined) + 1);
  const start = tail.findIndex((line) => COMMENT.test(line));
  return start === -1 ? '' : tail.slice(start).join('');
}
