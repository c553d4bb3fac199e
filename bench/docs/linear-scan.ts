import type { Section } from '../../src/llms/text/sections';

/** The baseline: sections that hold every word as a substring, in file order. */
export function linearScan(sections: readonly Section[], query: string): Section[] {
  const words = query.toLowerCase().split(/\s+/);
  return sections.filter(({ path, body }) => {
    const text = `${path.at(-1)}\n${body}`.toLowerCase();
    return words.every((word) => text.includes(word));
  });
}
