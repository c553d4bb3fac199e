import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import Slugger from 'github-slugger';
import { marked, type Token } from 'marked';

const ROOT = resolve(__dirname, '..', '..');
const PAGES = [
  ...readdirSync(ROOT),
  ...readdirSync(join(ROOT, 'docs'), { recursive: true }).map((path) => `docs/${path}`),
].filter((path) => path.endsWith('.md'));

function tokensOf(markdown: string) {
  const tokens: Token[] = [];
  void marked.walkTokens(marked.lexer(markdown), (token) => void tokens.push(token));
  return tokens;
}

const textOf = (token: any): string => token.tokens?.map(textOf).join('') ?? token.text ?? '';

/** As GitHub makes them. */
function anchorsOf(markdown: string) {
  const slugger = new Slugger();
  const headings = tokensOf(markdown).filter(({ type }) => type === 'heading');
  return headings.map((heading) => slugger.slug(textOf(heading)));
}

function brokenLinks(markdown: string, directory: string) {
  return tokensOf(markdown)
    .flatMap((token) => (token.type === 'link' || token.type === 'image' ? [token.href] : []))
    .filter((href) => !URL.canParse(href))
    .filter((href) => {
      const [path, anchor] = href.split('#').map(decodeURIComponent);
      const file = join(directory, path);
      if (!existsSync(file)) return true;
      if (!anchor || (path && !path.endsWith('.md'))) return false;
      return !anchorsOf(path ? readFileSync(file, 'utf8') : markdown).includes(anchor);
    });
}

it.each(PAGES)('%s links only to files and headings that exist', (page) => {
  const file = join(ROOT, page);
  expect(brokenLinks(readFileSync(file, 'utf8'), dirname(file))).toEqual([]);
});

it('finds a missing file or heading, also in a table, an image or a reference', () => {
  const markdown = [
    "# `box.call` and a key's rights",
    '[here](#boxcall-and-a-keys-rights) [there](README.md#mcp-box) [folder](docs) `[code](a.md)`',
    '[heading](#gone) [heading](README.md#gone) ![image](gone.png) [reference][name]',
    '| a |\n| - |\n| [cell](gone.md) |',
    '[name]: docs/gone.md',
  ].join('\n\n');
  expect(brokenLinks(markdown, ROOT)).toEqual([
    '#gone',
    'README.md#gone',
    'gone.png',
    'docs/gone.md',
    'gone.md',
  ]);
});
