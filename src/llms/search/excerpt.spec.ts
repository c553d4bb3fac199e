import fc from 'fast-check';
import { excerpt } from './excerpt';
import { queryTerms } from './terms';

it('holds the match, fits its size and closes its fences, wherever the match is', () => {
  const lines = fc.array(
    fc.constantFrom(
      'word '.repeat(90),
      'short',
      '',
      '```js\ncode\n```',
      `\`\`\`\n${'x = 1\n'.repeat(90)}\`\`\``,
    ),
  );
  const match = fc.constantFrom(
    'the needle',
    `${'pad '.repeat(200)}needle`,
    `\`\`\`py\n${'y = 2\n'.repeat(99)}needle()\n\`\`\``,
  );
  const property = fc.property(lines, match, lines, (before, line, after) => {
    const shown = excerpt([...before, line, ...after].join('\n'), queryTerms('needles'), 400);
    expect(shown).toContain('needle');
    expect(shown.length).toBeLessThanOrEqual(400);
    expect((shown.match(/^```/gm) ?? []).length % 2).toBe(0);
  });
  fc.assert(property, { seed: 1, numRuns: 300 });
});
