import type { Tool } from '@modelcontextprotocol/server';

const WEIGHTS = { name: 4, title: 2, description: 1, parameters: 0.5 };
const MAX_QUERY_WORDS = 32;
const MIN_PREFIX = 3;
const PREFIX_WORTH = 0.5;
const STOP_WORDS = new Set(
  'a an and are for from how i in is it of on or that the to with'.split(' '),
);

const indexed = new WeakMap<Tool, ReadonlyMap<string, number>>();

/** Splits snake_case and camelCase, drops English endings, and takes CJK by the character. */
function wordsOf(text: string): string[] {
  const spaced = text
    .replace(/(\p{Ll})(\p{Lu})/gu, '$1 $2')
    .replace(/[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}]/gu, ' $& ');
  const words = spaced.toLowerCase().match(/[\p{L}\p{N}]+/gu) ?? [];
  return words
    .filter((word) => !STOP_WORDS.has(word))
    .map((word) => word.replace(/(?<=.{3})(ing|ed|es|e|s)$/, ''));
}

/** Each word with the weight of the best field that has it. */
function weightsOf(tool: Tool): ReadonlyMap<string, number> {
  let weights = indexed.get(tool);
  if (!weights) {
    const fields = {
      ...tool,
      parameters: Object.keys(tool.inputSchema.properties ?? {}).join(' '),
    };
    const weighted = Object.entries(WEIGHTS).flatMap(([field, weight]) =>
      wordsOf(fields[field as keyof typeof WEIGHTS] ?? '').map((word) => [word, weight] as const),
    );
    indexed.set(tool, (weights = new Map(weighted.reverse())));
  }
  return weights;
}

function fit(weights: ReadonlyMap<string, number>, word: string): number {
  let best = weights.get(word) ?? 0;
  if (best > 0 || word.length < MIN_PREFIX) return best;
  for (const [other, weight] of weights)
    if (other.startsWith(word)) best = Math.max(best, weight * PREFIX_WORTH);
  return best;
}

/** The tools that share a word with the query, best first. Rare words count most; no words match all. */
export function rankTools(tools: readonly Tool[], query: string): Tool[] {
  const words = [...new Set(wordsOf(query))].slice(0, MAX_QUERY_WORDS);
  if (words.length === 0) return [...tools];
  const ranked = tools.map((tool) => ({
    tool,
    weights: weightsOf(tool),
    score: tool.name === query.trim() ? 1e6 : 0,
  }));
  for (const word of words) {
    const hits = ranked
      .map((entry) => ({ entry, fit: fit(entry.weights, word) }))
      .filter((hit) => hit.fit > 0);
    const rarity = Math.log(1 + tools.length / hits.length);
    for (const hit of hits) hit.entry.score += hit.fit * rarity;
  }
  return ranked
    .filter(({ score }) => score > 0)
    .sort((a, b) => b.score - a.score || a.weights.size - b.weights.size)
    .map(({ tool }) => tool);
}
