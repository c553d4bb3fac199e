import { Fences, headingOf } from './fences';

export interface Entry {
  readonly title: string;
  readonly url: string;
  readonly description: string;
  /** The headings above it, without the title. */
  readonly section: string;
}

export interface Index {
  readonly entries: readonly Entry[];
  /** The whole file, prose included, with each entry in the standard form. */
  readonly markdown: string;
}

const LIST_MARKER = /^(\s*)(?:[-*+]|\d+[.)])\s+/;
const IMAGE = /!\[[^[\]]*\]\([^()]*\)/g;
/** No entry is this long, and the bound keeps the search for brackets quick. */
const MAX_ENTRY_LENGTH = 10_000;

type Link = Readonly<Record<'before' | 'text' | 'target' | 'after', string>>;

/** Where the bracket at `from` is closed, going in the direction of `step`; -1 where it is not. */
function matchingBracket(line: string, from: number, other: string, step: 1 | -1): number {
  for (let at = from, depth = 0; at >= 0 && at < line.length; at += step) {
    if (line[at - 1] === '\\') continue;
    if (line[at] === line[from]) depth++;
    else if (line[at] === other && --depth === 0) return at;
  }
  return -1;
}

function markdownLink(line: string): Link | undefined {
  const middle = line.indexOf('](');
  const start = middle < 0 ? -1 : matchingBracket(line, middle, '[', -1);
  const end =
    line[middle + 2] === '<'
      ? line.indexOf('>)', middle) + 1
      : matchingBracket(line, middle + 1, ')', 1);
  if (start < 0 || end <= 0 || line[start - 1] === '!') return undefined;
  const target = line
    .slice(middle + 2, end)
    .trim()
    .replace(/ (?:"[^"]*"|'[^']*')$|^<|>$|\\(?=[()])/g, '');
  const text = line.slice(start + 1, middle);
  return { before: line.slice(0, start), text, target, after: line.slice(end + 1) };
}

function bareLink(line: string): Link | undefined {
  const found = /https?:\/\/[^\s<>`\u3000-\u303f\uff01-\uff1f]+/.exec(line);
  if (!found) return undefined;
  let target = found[0].replace(/[.,;:]$/, '');
  if (target.endsWith(')') && matchingBracket(target, target.length - 1, '(', -1) < 0)
    target = target.slice(0, -1);
  const after = line.slice(found.index + target.length).replace(/^[>)`]/, '');
  const text = tidy(line.slice(0, found.index).replace(/[<(`]$/, ''));
  return { before: '', text, target, after };
}

function tidy(text: string): string {
  return text
    .replace(/^[\s:*–—-]+/, '')
    .trimEnd()
    .replace(/ ?[:–—-]$/, '')
    .replace(/\*\*$/, '');
}

function withAbsoluteLinks(text: string, base: string): string {
  return text.replace(/(?<=\]\()[^\s()<>:]+(?=\))/g, (link) =>
    URL.canParse(link, base) ? new URL(link, base).href : link,
  );
}

/** Outside a list a line is an entry only where it starts with its link, or is a label and a URL. */
function entryOf(line: string, inList: boolean, base: string): Omit<Entry, 'section'> | undefined {
  const link = markdownLink(line) ?? bareLink(line);
  if (!link || !URL.canParse(link.target, base)) return undefined;
  const isProse =
    link.before !== '' || (!line.startsWith('[') && link.text !== '' && link.after.trim() !== '');
  const url = new URL(link.target, base).href;
  if ((!inList && isProse) || !url.startsWith('http')) return undefined;
  const description = [link.before, link.after].map(tidy).filter(Boolean).join(' ');
  return { title: link.text || url, url, description: withAbsoluteLinks(description, base) };
}

export function entryLine({ title, url, description }: Omit<Entry, 'section'>): string {
  const target = /[()]/.test(url) ? `<${url}>` : url;
  return `- [${title}](${target})${description && `: ${description}`}`;
}

/** Reads an llms.txt as sites really write it. `base` is its URL after redirects. */
export function parseIndex(text: string, base: string): Index {
  const entries: Entry[] = [];
  const headings: string[] = [];
  const fences = new Fences();
  const lines = text.split('\n').map((line) => {
    if (fences.take(line) || line.length > MAX_ENTRY_LENGTH) return line;
    if (line.startsWith('>')) return withAbsoluteLinks(line, base);
    const heading = headingOf(line);
    if (heading) headings.fill('', heading.level)[heading.level] = heading.text;
    const [marker = '', indent = ''] = LIST_MARKER.exec(line) ?? [];
    const content = (heading?.text ?? line.slice(marker.length)).replace(IMAGE, '').trim();
    const isRow = line.startsWith('|');
    const entry = entryOf(content, marker !== '' || isRow, base);
    if (!entry) return withAbsoluteLinks(line, base);
    entries.push({ ...entry, section: headings.slice(2).filter(Boolean).join(' > ') });
    if (isRow) return withAbsoluteLinks(line, base);
    return heading
      ? `${'#'.repeat(heading.level)} ${entryLine(entry).slice(2)}`
      : indent + entryLine(entry);
  });
  return { entries, markdown: lines.join('\n').trim() };
}
