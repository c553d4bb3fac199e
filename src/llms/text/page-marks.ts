import { headingOf } from './fences';
import type { Lines } from './lines';

/**
 * The lines that start a page in an llms-full.txt. There is no standard, so each generator has its own:
 * - a heading with a `Source:` or `URL:` line above or below it: Mintlify, and many sites' scripts
 * - `# Title (/path)` or `# [Title](/path)`: Fumadocs
 * - front matter, alone or inside `<page>`: vitepress-plugin-llms, Rspress, Cloudflare
 * - a `<doc>` or `<|firecrawl-page-…|>` tag: llms_txt2ctx, Firecrawl
 *
 * docusaurus-plugin-llms, GitBook, mkdocs-llmstxt, Nuxt, Starlight and sphinx-llms-txt write only a
 * title, which `page-splitter.ts` recognises. A page with no URL is looked up in the index by title.
 */
export interface PageMark {
  readonly kind: 'tag' | 'front matter' | 'heading';
  /** The first line after the mark. */
  readonly end: number;
  /** Of the heading that is the page's title. */
  readonly level?: number;
  readonly title?: string;
  readonly description?: string;
  /** As written, so perhaps relative. */
  readonly url?: string;
}

const LINK = String.raw`(?:https?:\/)?\/[^\s<>]*`;
const URL_LINE = new RegExp(
  String.raw`^(?:[>-] |<!-- ?)?\**(?:source|url|(?:source|page|canonical) url)\**:\** *(?:\[[^\]]*\]\((${LINK})\)|<?(${LINK})>?)(?: -->)?$`,
  'i',
);
const TITLE_WITH_URL = new RegExp(String.raw`^(?:\[(.+)\]|(.+) )\((${LINK})\)$`);
const TAG = /^(?:<\/?(?:page|doc)(?: [^<>]*)?>|<\|firecrawl-page-\d+-l+mstxt\|>)$/;
const YAML_KEY = /^[\w-]+:(?: |$)/;
const MARKDOWN_LINK = /\[View as Markdown\]\((https?:[^\s()]+)\)/;
const RULE = /^(?:-{3,}|={3,})\s*$/;

/** A page names its URL within this many lines of its title. */
const URL_LINES = 5;
const FRONT_MATTER_LINES = 100;
const MARKDOWN_LINK_LINES = 30;
/** No line of a mark is this long, and the bound keeps the patterns quick. */
const MAX_LINE_LENGTH = 2000;

/** The nearest line with text, looking from `at` in the direction of `step`. */
function nearestText(lines: Lines, at: number, step: 1 | -1): number {
  let next = at + step;
  while (lines.get(next)?.trim() === '') next += step;
  return next;
}

export function followsRule(lines: Lines, at: number): boolean {
  return RULE.test(lines.get(nearestText(lines, at, -1)) ?? '');
}

function urlIn(line: string): string | undefined {
  const found = line.length <= MAX_LINE_LENGTH ? URL_LINE.exec(line.trimEnd()) : null;
  return found?.[1] ?? found?.[2];
}

function tagMark(line: string, at: number): PageMark | undefined {
  if (!TAG.test(line)) return undefined;
  const attribute = (names: string): string | undefined =>
    new RegExp(` (?:${names})=(["'])(.*?)\\1`).exec(line)?.[2];
  const [title, description, url] = ['title', 'desc', 'url|src'].map(attribute);
  return { kind: 'tag', end: at + 1, title, description, url };
}

/** Cloudflare names a page's URL only in a link near its top. */
function markdownLink(lines: Lines, from: number): string | undefined {
  const top = lines.slice(from, from + MARKDOWN_LINK_LINES);
  const line = top.find((line) => RULE.test(line) || line.includes('[View as Markdown]'));
  return MARKDOWN_LINK.exec(line?.slice(0, MAX_LINE_LENGTH) ?? '')?.[1];
}

/** Read by pattern: many sites fill it from a template with no quoting, so it is not valid YAML. */
function frontMatterMark(lines: Lines, at: number): PageMark | undefined {
  if (!YAML_KEY.test(lines.get(at + 1) ?? '')) return undefined;
  const rest = lines.slice(at + 1, at + FRONT_MATTER_LINES);
  const length = rest.findIndex((line) => !YAML_KEY.test(line) && !/^(?:\s|- |$)/.test(line));
  if (rest[length]?.trimEnd() !== '---') return undefined;
  const block = rest.slice(0, length).join('\n');
  const field = (key: string): string | undefined =>
    new RegExp(`^${key}: *(?:[>|][+-]?)?(.*(?:\\n +.*)*)`, 'im')
      .exec(block)?.[1]
      ?.replace(/\s+/g, ' ')
      .trim()
      .replace(/^(["'])(.*)\1$/, '$2');
  const url = ['url', 'source_url', 'canonical_url', 'source']
    .map((key) => /^(?:html: )?((?:https?:\/)?\/\S*|\S+\.md$)/.exec(field(key) ?? '')?.[1])
    .find(Boolean);
  const title = field('title');
  if (!url && !title) return undefined;
  const description = field('description');
  const end = at + length + 2;
  return { kind: 'front matter', end, title, description, url: url ?? markdownLink(lines, end) };
}

function headingMark(lines: Lines, at: number): PageMark | undefined {
  const heading = headingOf(lines.get(at) ?? '');
  if (!heading || heading.level > 3) return undefined;
  const { level, text } = heading;
  const mark = { kind: 'heading', level, title: text, end: at + 1 } as const;
  const first = nearestText(lines, at, 1);
  const last = level === 1 ? at + URL_LINES : first;
  for (let next = first; next <= last; next++) {
    const line = lines.get(next) ?? '';
    if (headingOf(line) || RULE.test(line) || /^\s*(?:```|~~~)/.test(line)) break;
    const url = urlIn(line);
    if (url && next === first) return { ...mark, url, end: next + 1 };
    // Directly above a title, the URL may be that of the next page.
    if (url && !lines.get(next + 1)?.startsWith('# ')) return { ...mark, url };
  }
  if (level > 1) return undefined;
  const [, linked, plain, url] = TITLE_WITH_URL.exec(text) ?? [];
  if (url) return { ...mark, title: linked ?? plain, url };
  const alone = urlIn(text);
  return alone ? { ...mark, title: undefined, url: alone } : undefined;
}

/** With no rule or comment to set it apart, such a line may as well end the page before. */
function urlAboveTitleMark(lines: Lines, at: number): PageMark | undefined {
  const line = lines.get(at) ?? '';
  const url = urlIn(line);
  if (!url || !(at === 0 || line.startsWith('<!--') || followsRule(lines, at))) return undefined;
  const next = nearestText(lines, at, 1);
  const heading = headingOf(lines.get(next) ?? '');
  if (heading?.level !== 1) return undefined;
  return { kind: 'heading', level: 1, title: heading.text, url, end: next + 1 };
}

export function pageMarkAt(lines: Lines, at: number): PageMark | undefined {
  const line = lines.get(at);
  if (!line || line.length > MAX_LINE_LENGTH) return undefined;
  if (line.startsWith('#')) return headingMark(lines, at);
  if (line.trimEnd() === '---') return frontMatterMark(lines, at);
  return tagMark(line.trimEnd(), at) ?? urlAboveTitleMark(lines, at);
}
