import { Lines } from './lines';
import { outlineOf } from './outline';
import { PageSplitter, type TextPage } from './page-splitter';

export interface Section {
  /** From the page's title down. */
  readonly path: readonly string[];
  /** Its URL fragment. It is made from its headings, so it survives edits elsewhere. */
  readonly anchor: string;
  /** The page that it comes from, where the file says so. */
  readonly page?: string;
  /** If the file gives no URL, the clues by which an index can identify the page. */
  readonly unmarkedPage?: Pick<TextPage, 'title' | 'follows'>;
  readonly body: string;
}

const DEEPEST_LEVEL = 3;
const MAX_HEADING_LENGTH = 200;

function slug(text: string): string {
  const words = text.toLowerCase().match(/[\p{L}\p{N}]+/gu) ?? ['start'];
  return words
    .join('-')
    .slice(0, 80)
    .replace(/[\ud800-\udbff]$/, '');
}

function absolute(link: string | undefined, base: string | undefined): string | undefined {
  if (link === undefined || /^https?:\/\//.test(link)) return link;
  const url = URL.canParse(link, base) ? new URL(link, base).href : undefined;
  return url?.startsWith('http') ? url : undefined;
}

/** Without the rules between pages. */
function bodyOf(lines: Lines, from: number, to: number): string {
  let end = to;
  while (end > from && /^(?:-{3,}|={3,})?\s*$/.test(lines.get(end - 1) ?? '')) end--;
  return lines.text(from, end).trim();
}

/** llms_txt2ctx writes its tags on the lines of the text. */
function withTagsOnOwnLines(utf8: Buffer): Buffer {
  if (utf8.toString('utf8', 0, '<project'.length) !== '<project') return utf8;
  return Buffer.from(utf8.toString().replace(/<\/?doc\b[^<>]*>/g, '\n$&\n'));
}

/**
 * Cuts a full text at its pages, and at the headings of levels 1 to 3. Those with no text of their
 * own are left out. `base` is the file's URL.
 */
export function* sectionsOf(utf8: Buffer, base?: string): Iterable<Section> {
  const lines = new Lines(withTagsOnOwnLines(utf8));
  const outline = outlineOf(lines).filter(({ heading }) => (heading?.level ?? 1) <= DEEPEST_LEVEL);
  const { pages } = new PageSplitter(lines, outline);
  const anchors = new Map<string, number>();

  for (const { url, title, description, follows, parts } of pages) {
    const page = absolute(url, base);
    const unmarkedPage = !page && title ? { title, follows: absolute(follows, base) } : undefined;
    const headings = [title?.slice(0, MAX_HEADING_LENGTH) ?? ''];
    let lead = description;
    for (const { heading, from, to } of parts) {
      if (heading) {
        headings.fill('', heading.level)[heading.level] = heading.text.slice(0, MAX_HEADING_LENGTH);
      }
      const own = bodyOf(lines, from, to);
      if (!own) continue;
      const body = lead && !own.includes(lead) ? `${lead}\n\n${own}` : own;
      lead = undefined;
      const path = headings.filter(Boolean);
      const name = slug(path.join(' '));
      const earlier = anchors.get(name) ?? 0;
      anchors.set(name, earlier + 1);
      const anchor = earlier ? `${name}~${earlier}` : name;
      yield { path, page, unmarkedPage, body, anchor };
    }
  }
}

export function splitSections(text: string, base?: string): Section[] {
  return [...sectionsOf(Buffer.from(text), base)];
}

export function headingPath({ path, page }: Section): string {
  return path.join(' > ') || (page ?? 'Start of the file');
}

/** The section as markdown, with the URL of the next. `url` is the file's. */
export function sectionText(section: Section, next: Section | undefined, url: string): string {
  const onward = next && `[Next section, "${headingPath(next)}": ${url}#${next.anchor}]`;
  const page = section.page && `Page: ${section.page}`;
  return [`# ${headingPath(section)}`, page, section.body, onward].filter(Boolean).join('\n\n');
}
