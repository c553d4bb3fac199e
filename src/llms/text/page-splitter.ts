import type { Lines } from './lines';
import type { OutlineItem } from './outline';
import { followsRule, type PageMark } from './page-marks';

/** One page of a full text. */
export interface TextPage {
  title?: string;
  description?: string;
  url?: string;
  /** Where it starts at a bare heading, the URL of the page before, which it may be a part of. */
  readonly follows?: string;
  /** Each has the text from the line `from` up to the line `to`. The first has no heading. */
  readonly parts: { heading?: OutlineItem['heading']; from: number; to: number }[];
}

/**
 * What ends a page: only a page mark, also a heading below a horizontal rule, or any heading of its
 * level.
 */
type PageBoundary = 'mark' | 'rule' | 'heading';

/** A URL below a lower heading is a citation, unless the file marks its pages in no other way. */
function markedLevel(outline: readonly OutlineItem[]): number {
  const marks = outline.flatMap(({ mark }) => mark ?? []);
  const isUsed = (level: number): boolean =>
    marks.filter((mark) => (mark.level ?? 1) === level).length > 1;
  return [1, 2, 3].find(isUsed) ?? 1;
}

/** Docusaurus has one heading of level 1, and starts each page with a rule and one of level 2. */
function hasRuledPages(lines: Lines, outline: readonly OutlineItem[]): boolean {
  if (outline.filter(({ mark }) => mark).length > 1) return false;
  const titles = outline.filter(({ heading }) => heading?.level === 1);
  const ruled = outline.filter(({ heading, at }) => heading?.level === 2 && followsRule(lines, at));
  return ruled.length >= titles.length && (ruled[0]?.at ?? Infinity) < (titles[1]?.at ?? Infinity);
}

/** Such as "Limits" and "Limits · Product docs". */
function isSameTitle(a: string, b: string): boolean {
  const [first, second] = [a, b].map((title) => title.toLowerCase().split(/ [·|–—-] /)[0]);
  return first === second;
}

/** Where it is unclear which page a text belongs to, it becomes a page with no URL. */
export class PageSplitter {
  readonly pages: TextPage[] = [];
  private page!: TextPage;
  private mark?: PageMark;
  private level = 1;
  private boundary: PageBoundary = 'heading';
  private readonly markedLevel: number;
  private readonly hasRuledPages: boolean;
  private readonly hasRuledMarks: boolean;

  constructor(
    private readonly lines: Lines,
    outline: readonly OutlineItem[],
  ) {
    this.markedLevel = markedLevel(outline);
    this.hasRuledPages = hasRuledPages(lines, outline);
    // The first page need not have a rule above it.
    const later = outline.filter(({ mark }) => mark?.level === this.markedLevel).slice(1);
    this.hasRuledMarks = later.length > 0 && later.every(({ at }) => followsRule(lines, at));
    this.start({}, 0);
    for (const item of outline) {
      const part = this.page.parts.at(-1);
      if (part) part.to = item.at;
      const { mark } = item;
      if (mark && (mark.level ?? 1) <= this.markedLevel && !this.isCitation(mark)) {
        this.takeMark(mark);
      } else if (item.heading) this.takeHeading(item.heading, item);
    }
  }

  /** Between delimiters, a heading with a link is no page of its own. */
  private isCitation({ kind }: PageMark): boolean {
    if (kind !== 'heading' || this.boundary !== 'mark') return false;
    return this.page.url !== undefined || this.page.parts.length > 1;
  }

  private takeMark(mark: PageMark): void {
    const { title, description, url, end } = mark;
    // Front matter often stands just inside a tag, or just below a title.
    const isInner =
      this.isEmpty() &&
      mark.kind !== 'tag' &&
      mark.kind !== this.mark?.kind &&
      (this.mark?.kind === 'tag' || !url);
    if (isInner && this.pages.length > 1) {
      this.page.title ??= title;
      this.page.description ??= description;
      this.page.url ??= url;
      this.addPart(undefined, end);
      return;
    }
    this.start({ title, description, url }, end);
    this.mark = mark;
    this.level = mark.level ?? 1;
    if (mark.kind === 'heading') this.boundary = this.hasRuledMarks ? 'rule' : 'heading';
    else if (mark.kind === 'tag' || url) this.boundary = 'mark';
  }

  private takeHeading(heading: NonNullable<OutlineItem['heading']>, item: OutlineItem): void {
    const { level, text } = heading;
    const { url, follows, parts } = this.page;
    const from = item.mark ? item.at + 1 : item.end;
    if (!parts.at(-1)?.heading && this.isOwnTitle(level, text)) {
      this.page.title ??= text;
      this.addPart(undefined, from);
      return;
    }
    const isRuled = followsRule(this.lines, item.at);
    const isFirst = this.level === 1 && this.pages.length <= 2;
    const endsPage =
      this.boundary === 'heading' ||
      (this.boundary === 'rule' && isRuled) ||
      (this.hasRuledPages && level === 1);
    if (this.hasRuledPages && level === 2 && (isRuled || isFirst)) {
      this.start({ title: text }, from);
      [this.level, this.boundary] = [2, 'rule'];
    } else if (level <= this.level && endsPage) {
      this.start({ title: text, follows: url ?? follows }, from);
      this.level = level;
    } else this.addPart(heading, from);
  }

  private isOwnTitle(level: number, text: string): boolean {
    const { title } = this.page;
    if (!this.mark && this.boundary === 'heading') return false;
    if (title === undefined) return level === 1 || (this.mark?.kind === 'tag' && this.isEmpty());
    return level === 1 && (isSameTitle(title, text) || this.isEmpty());
  }

  private isEmpty(): boolean {
    const { from = 0, to = 0 } = this.page.parts.at(-1) ?? {};
    if (this.page.parts.length > 2 || this.page.parts.at(-1)?.heading) return false;
    return !this.lines.text(from, to).trim();
  }

  private start(page: Omit<TextPage, 'parts'>, from: number): void {
    this.page = { ...page, parts: [] };
    this.pages.push(this.page);
    [this.mark, this.level, this.boundary] = [undefined, 1, 'heading'];
    this.addPart(undefined, from);
  }

  private addPart(heading: OutlineItem['heading'], from: number): void {
    this.page.parts.push({ heading, from, to: this.lines.length });
  }
}
