import { Database } from 'node-sqlite3-wasm';
import { Entries, writeEntries } from './entries';
import { FullText, writeFullText } from './full-text';

const SITE = 'https://d.example';
const FILE = `${SITE}/llms-full.txt`;
const PAGES = [
  { title: 'Install', path: '/install', top: 'apple', below: 'apricot' },
  { title: 'Limits', path: '/limits', top: 'banana', below: 'blueberry' },
  { title: 'Errors', path: '/errors', top: 'cherry', below: 'coconut' },
];
const INDEX = PAGES.map(({ title, path }) => ({ title, url: SITE + path }));

function fullTextOf(text: string, links: typeof INDEX = []) {
  const [sections, entries] = [new Database(), new Database()];
  writeFullText(sections, Buffer.from(text), FILE);
  const read = () => links.map(({ title, url }) => `- [${title}](${url})`).join('\n');
  writeEntries(entries, [{ url: `${SITE}/llms.txt`, read }]);
  return new FullText(sections, new Entries(entries));
}

/** The heading path and the page of the only hit. */
function hit(text: string, query: string, links = []) {
  const { hits } = fullTextOf(text, links).search({
    query,
    maxHits: 5,
    hitChars: 500,
    totalChars: 5000,
    url: FILE,
  });
  expect(hits).toHaveLength(1);
  return [hits[0]!.heading, hits[0]!.page];
}

/** Each gets the title, the path and the body. */
const WITH_URLS = {
  Mintlify: (t, p, b) => `# ${t}\nSource: ${SITE}${p}\n\n${b}\n\n`,
  'a description above the URL': (t, p, b) =>
    `# ${t}\n\n> About.\n\n**URL:** ${SITE}${p}\n\n${b}\n`,
  'a relative URL': (t, p, b) => `# ${t}\nURL: ${p}\n\n${b}\n`,
  'a linked URL': (t, p, b) => `# ${t}\n\nSource: [here](${SITE}${p})\n\n${b}\n`,
  'a URL above the title': (t, p, b) => `---\n\nSource: ${SITE}${p}\n\n# ${t}\n\n${b}\n\n`,
  'a comment': (t, p, b) => `<!-- source: ${SITE}${p} -->\n# ${t}\n\n${b}\n\n`,
  'a URL as a heading': (t, p, b) => `# Source: ${SITE}${p}\n\n# ${t}\n\n${b}\n\n`,
  'titles of level 2': (t, p, b) => `---\n## ${t}\nURL: ${SITE}${p}\n\n${b}\n\n`,
  Fumadocs: (t, p, b) => `# ${t} (${p})\n\n${b}\n\n`,
  'a linked title': (t, p, b) => `# [${t}](${SITE}${p})\n\n${b}\n\n`,
  VitePress: (t, p, b) => `---\nurl: '${SITE}${p}'\n---\n# ${t}\n\n${b}\n\n---\n\n`,
  'VitePress, folded': (t, p, b) => `---\nurl: >-\n  ${SITE}${p}\n---\n# ${t}\n\n${b}\n\n---\n\n`,
  Rspress: (t, p, b) => `---\nurl: ${p}\n---\n\n# ${t}\n\n${b}\n\n\n`,
  Cloudflare: (t, p, b) =>
    `<page>\n---\ntitle: ${t}\ndescription: Not: YAML\nsource_url:\n  html: ${SITE}${p}\n  md: ${SITE}${p}.md\n---\n\n${b}\n</page>\n\n`,
  'Cloudflare, with a link': (t, p, b) =>
    `---\ntitle: ${t}\n---\n\n# ${t}\n\n[View as Markdown](${SITE}${p})\n\n${b}\n\n`,
};
const WITHOUT_URLS = {
  'GitBook, Nuxt and Starlight': (t, _, b) => `# ${t}\n\n> About.\n\n${b}\n\n`,
  MkDocs: (t, _, b) => `# Guides\n\n# ${t}\n\n${b}\n`,
  Docusaurus: (t, _, b) => `## ${t}\n\n${b}\n\n---\n\n`,
  Firecrawl: (t, _, b) => `<|firecrawl-page-1-lllmstxt|>\n## ${t}\n${b}\n\n`,
  Sphinx: (t, _, b) =>
    `${t}\n${'='.repeat(t.length)}\n\n${b.replace('## Usage', 'Usage\n~~~~~')}\n\n`,
};

function fileOf(write, start = '# Site\n\n> All of it.\n\n') {
  const pages = PAGES.map(({ title, path, top, below }) =>
    write(title, path, `Eat ${top}.\n\n## Usage\n\nEat ${below}.`),
  );
  return start + pages.join('');
}

function expectOwnPages(text: string, links = []) {
  for (const { title, path, top, below } of PAGES) {
    expect(hit(text, top, links)).toEqual([title, SITE + path]);
    expect(hit(text, below, links)).toEqual([`${title} > Usage`, SITE + path]);
  }
}

it.each(Object.entries(WITH_URLS))('names the page of each hit: %s', (_, write) => {
  expectOwnPages(fileOf(write));
  expectOwnPages(fileOf(write, ''));
});

it.each(Object.entries(WITH_URLS))('finds the next page after an open fence: %s', (_, write) => {
  const text = fileOf(write).replace('Eat apricot.', '```sh\nEat apricot.');
  expect(hit(text, 'banana')).toEqual(['Limits', `${SITE}/limits`]);
});

it.each(Object.entries(WITH_URLS))('takes no example of a mark for a page: %s', (_, write) => {
  const example = `\`\`\`md\n${write('Other', '/other', 'Text.')}\`\`\`\n\nEat apricot.`;
  expectOwnPages(fileOf(write).replace('Eat apricot.', example));
});

it.each(Object.entries(WITHOUT_URLS))('finds the page in the index: %s', (_, write) => {
  expectOwnPages(fileOf(write), INDEX);
  expect(hit(fileOf(write), 'banana', INDEX.slice(0, 1))).toEqual(['Limits', undefined]);
});

it('finds the pages of llms_txt2ctx in the index', () => {
  const write = (t, _, b) => `<doc title="${t}" desc="About"># ${t}\n\n${b}</doc>`;
  expectOwnPages(`${fileOf(write, '<project title="Site"><docs>')}</docs></project>`, INDEX);
});

it('names no page where two have the title', () => {
  const links = [{ title: 'Overview', url: `${SITE}/a` }];
  expect(hit('# Overview\napple\n# Overview\nbanana', 'banana', links)[1]).toBeUndefined();
  links.push({ title: 'Overview', url: `${SITE}/b` });
  expect(hit('# Overview\nbanana', 'banana', links)[1]).toBeUndefined();
});

it("gives a page with no URL its own from the index, or none, but not its neighbour's", () => {
  const text = `# Install\nSource: ${SITE}/install\napple\n# Limits\nbanana`;
  expect(hit(text, 'banana')).toEqual(['Limits', undefined]);
  expect(hit(text, 'banana', INDEX)).toEqual(['Limits', `${SITE}/limits`]);
});

it('keeps a second heading of level 1 in its page', () => {
  const withAppendix = (write) => fileOf(write).replace('Eat apricot.', '# Appendix\n\nEat fig.');
  expect(hit(withAppendix(WITH_URLS.VitePress), 'fig')[1]).toBe(`${SITE}/install`);
  const links = [{ title: 'Install', url: `${SITE}/install.md` }];
  expect(hit(withAppendix(WITH_URLS.Mintlify), 'fig', links)[1]).toBe(`${SITE}/install`);
});

it.each(['Mintlify', 'VitePress'])('takes no cited source for a page: %s', (name) => {
  const cited = '## Usage\nSource: https://code.example/a.py';
  expectOwnPages(fileOf(WITH_URLS[name]).replaceAll('## Usage', cited));
});

it('gives the URL of an empty page to no other', () => {
  const text = `---\nurl: /index.md\n---\n\n---\n\n---\nurl: /limits\n---\nbanana`;
  expect(hit(text, 'banana')).toEqual([`${SITE}/limits`, `${SITE}/limits`]);
});

it("reads a section by the site's own fragment", () => {
  const fullText = fullTextOf('# Site\n\nIntro.\n\n## Rate limits\n\nTen a second.');
  expect(fullText.section('rate-limits', FILE)).toBe('# Site > Rate limits\n\nTen a second.');
});

it('keeps every character of a section', () => {
  const body = 'A NUL \0, a "quote", a \\ and 😀.';
  expect(fullTextOf(`# Odd\n\n${body}`).section('odd', FILE)).toBe(`# Odd\n\n${body}`);
});

it.each(['Sphinx', 'Docusaurus'])('is not misled by spaces at the ends of lines: %s', (name) => {
  expectOwnPages(fileOf(WITHOUT_URLS[name]).replaceAll('\n', '  \n'), INDEX);
});

it('starts a page at a title, also in a file with many rules', () => {
  const text = '# Site\n\n---\n\n## Errors\napple\n\n---\n\n## Install\nfig\n\n# Limits\nbanana';
  expect(hit(text, 'banana', INDEX)).toEqual(['Limits', `${SITE}/limits`]);
});
