import { splitSections } from './sections';

it('cuts at headings outside fences, and knows the page of each section', () => {
  const text = [
    'intro',
    '# One\nSource: https://d.example/1\n\n# One\n~~~\n# comment\n```\n~~~',
    '## Use\n#### Deep\na\n## Use\nb\n```\nleft open',
    '# Two\n\nSource: https://d.example/2\n### Last\nc',
  ].join('\n');
  expect(splitSections(text)).toEqual([
    { path: [], anchor: 'start', body: 'intro' },
    { path: ['One'], anchor: 'one', page: 'https://d.example/1', body: '~~~\n# comment\n```\n~~~' },
    { path: ['One', 'Use'], anchor: 'one-use', page: 'https://d.example/1', body: '#### Deep\na' },
    {
      path: ['One', 'Use'],
      anchor: 'one-use~1',
      page: 'https://d.example/1',
      body: 'b\n```\nleft open',
    },
    { path: ['Two', 'Last'], anchor: 'two-last', page: 'https://d.example/2', body: 'c' },
  ]);
});
