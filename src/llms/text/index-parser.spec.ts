import fc from 'fast-check';
import { parseIndex } from './index-parser';

const BASE = 'https://d.example/docs/llms.txt';
const at = (path: string) => `https://d.example${path}`;

it.each([
  ['- [A](a.md): about', 'A', at('/docs/a.md'), 'about'],
  ['  2) **[A](/a)** - about', 'A', at('/a'), 'about'],
  ['* [a [b]](../a "Title")', 'a [b]', at('/a'), ''],
  ['- [A](/wiki/A_(b)): see (this)', 'A', at('/wiki/A_(b)'), 'see (this)'],
  ['- [A](</a)b>)', 'A', at('/a)b'), ''],
  ['- [A](my page.md)', 'A', at('/docs/my%20page.md'), ''],
  ['- ![i](i.png) [A](/a): and [B](/b)', 'A', at('/a'), `and [B](${at('/b')})`],
  ['- [![badge](b.svg)A](/a)', 'A', at('/a'), ''],
  ['- 指南 https://d.example/zh。', '指南', at('/zh'), '。'],
  ['[A](a.md)', 'A', at('/docs/a.md'), ''],
  ['https://d.example/a_(b)', at('/a_(b)'), at('/a_(b)'), ''],
  ['Guide: https://d.example/g', 'Guide', at('/g'), ''],
  ['- Guide (https://d.example/g): about', 'Guide', at('/g'), 'about'],
])('reads the entry %j', (line, title, url, description) => {
  expect(parseIndex(line, BASE).entries).toEqual([{ title, url, description, section: '' }]);
});

it('keeps prose and code as they are, and gives each entry its headings', () => {
  const prose =
    '## Notes\nSee [this](https://d.example/t) for more.\n```sh\n# comment\n- [no](n)\n```\n';
  const { entries, markdown } = parseIndex(`${prose}### Deep\n- [A](a)\n## Next\n- [B](b)`, BASE);
  expect(entries.map(({ title, section }) => [title, section])).toEqual([
    ['A', 'Notes > Deep'],
    ['B', 'Next'],
  ]);
  expect(markdown.startsWith(prose)).toBe(true);
});

it('finds only absolute URLs, in any text', () => {
  const unit = fc.constantFrom(
    '- ',
    '[',
    ']',
    '(',
    ')',
    '](',
    '<',
    '>',
    '\\',
    'https://',
    'a',
    '# ',
    '\n',
    '`',
  );
  const property = fc.property(fc.string({ unit, size: 'large' }), (text) => {
    for (const { url } of parseIndex(text, BASE).entries)
      expect(new URL(url).protocol).toBe('https:');
  });
  fc.assert(property, { seed: 1, numRuns: 500 });
});
