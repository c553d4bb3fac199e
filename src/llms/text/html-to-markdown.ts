/// <reference lib="dom" />
import { Readability } from '@mozilla/readability';
import { parseHTML } from 'linkedom';
import TurndownService from 'turndown';

export interface ConvertedPage {
  readonly markdown: string;
  /** Where the page sends its reader at once. */
  readonly refresh?: string;
  /** The page's own markdown form. */
  readonly alternate?: string;
}

const CLUTTER =
  'script, style, template, svg, iframe, nav, footer, button:not(:is(h2, h3, h4, h5) > *), ' +
  '[aria-hidden=true]:not([role=tabpanel]), [role=navigation], .headerlink, .hash-link, .linenos';

const turndown = new TurndownService({ headingStyle: 'atx', bulletListMarker: '-' })
  .addRule('cell', { filter: ['th', 'td'], replacement: (text) => ` ${tableCell(text)} |` })
  .addRule('row', { filter: 'tr', replacement: (cells) => `|${cells}\n` })
  .addRule('rows', { filter: ['thead', 'tbody', 'tfoot'], replacement: (rows) => rows })
  .addRule('table', { filter: 'table', replacement: table })
  .addRule('code', { filter: 'pre', replacement: (_text, node) => codeBlock(node) });
// A model reads `snake_case` better than `snake\_case`, and nothing renders this text.
turndown.escape = (text) => text;

function tableCell(text: string): string {
  return text.trim().replace(/\s+/g, ' ').replaceAll('|', '\\|');
}

/** Markdown has no table without a header, so the first row is one. */
function table(rows: string): string {
  const ruled = rows.replace(/^\|.*\|$/m, (header) => {
    const columns = header.split(/(?<!\\)\|/).length - 2;
    return `${header}\n|${' --- |'.repeat(columns)}`;
  });
  return `\n\n${ruled.trim()}\n\n`;
}

function codeBlock(pre: HTMLElement): string {
  const nodes = [pre.querySelector('code'), pre, pre.parentElement];
  const classes = nodes.map((node) => node?.className);
  const language = /(?:language|lang)-([\w+#-]+)/.exec(classes.join(' '))?.[1] ?? '';
  const code = (pre.textContent ?? '').trimEnd();
  const fence = code.includes('```') ? '````' : '```';
  return `\n\n${fence}${language}\n${code}\n${fence}\n\n`;
}

/** A page's own marking is trusted first: Readability is made for prose, and drops link lists. */
function mainContent(document: Document): string {
  const articles = document.querySelectorAll('article');
  const marked =
    document.querySelector('main, [role=main]') ?? (articles.length === 1 && articles[0]);
  if (marked) return marked.innerHTML;
  const whole = document.body.innerHTML;
  return new Readability(document, { keepClasses: true }).parse()?.content ?? whole;
}

export function htmlToMarkdown(html: string, url: string): ConvertedPage {
  const { document } = parseHTML(/<body/i.test(html) ? html : `<html><body>${html}</body></html>`);
  // First, as a refresh in one is for browsers that cannot show the page.
  document.querySelectorAll('noscript').forEach((node) => node.remove());
  const attribute = (selector: string, name: string): string | undefined =>
    document.querySelector(selector)?.getAttribute(name) ?? undefined;
  const resolve = (link: string | undefined, base: string): string | undefined =>
    link !== undefined && URL.canParse(link, base) ? new URL(link, base).href : undefined;
  const base = resolve(attribute('base', 'href'), url) ?? url;

  const refresh = attribute('meta[http-equiv="refresh" i]', 'content') ?? '';
  const target = /^\s*\d\s*[;,]\s*(?:url\s*=\s*)?['"]?([^'"]+)/i.exec(refresh)?.[1];
  // Many sites name their llms.txt this way on every page.
  const markdownLink = 'link[rel=alternate][type="text/markdown"]:not([href*=llms])';
  const alternate = attribute(markdownLink, 'href');
  const title = document.querySelector('title')?.textContent?.trim();

  document.querySelectorAll(CLUTTER).forEach((node) => node.remove());
  document.querySelectorAll('pre br').forEach((node) => node.replaceWith('\n'));
  document.querySelectorAll('pre div').forEach((line) => {
    if (!line.textContent?.endsWith('\n')) line.append('\n');
  });
  for (const [tag, name] of Object.entries({ a: 'href', img: 'src' })) {
    document.querySelectorAll(`${tag}[${name}]`).forEach((node) => {
      const link = resolve(node.getAttribute(name) ?? '', base);
      if (link && /^(https?|mailto):/.test(link)) node.setAttribute(name, link);
      else node.removeAttribute(name);
    });
  }
  const body = turndown.turndown(mainContent(document)).trim();
  const markdown = title && body && !/^# /m.test(body) ? `# ${title}\n\n${body}` : body;
  return { markdown, refresh: resolve(target, base), alternate: resolve(alternate, base) };
}
