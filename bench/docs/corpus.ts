const SYLLABLES = [...'bdfgklmnprstvz'].flatMap((consonant) =>
  [...'aiou'].map((vowel) => consonant + vowel),
);
const VOCABULARY = 100_000;

/** Seeded, so that every run searches the same file. */
function randomNumbers(seed: number): () => number {
  return () => (seed = (seed * 48_271) % 2_147_483_647) / 2_147_483_647;
}

/** Commoner words are shorter, as in a real language. */
function wordOfRank(rank: number): string {
  let word = '';
  for (let rest = rank + SYLLABLES.length; rest > 0; rest = Math.floor(rest / SYLLABLES.length)) {
    word += SYLLABLES[rest % SYLLABLES.length];
  }
  return word;
}

/** Pages of sections whose words follow Zipf's law, and queries of four words from one sentence. */
export function generateCorpus(
  bytes: number,
  queryCount: number,
): { text: string; queries: string[] } {
  const random = randomNumbers(1);
  const words = (count: number): string =>
    Array.from({ length: count }, () => wordOfRank(Math.floor(VOCABULARY ** random()))).join(' ');
  const parts: string[] = [];
  const sentences: string[] = [];
  for (let size = 0; size < bytes; size += (parts.at(-1)?.length ?? 0) + 1) {
    const title =
      parts.length % 8 === 0 ? `# ${words(3)}\nSource: https://localhost/${parts.length}\n\n` : '';
    const lines = Array.from({ length: 4 + Math.floor(random() * 16) }, () => `${words(12)}.`);
    sentences.push(lines[0] ?? '');
    parts.push(`${title}## ${words(3)}\n\n${lines.join('\n')}\n`);
  }
  const queries = Array.from({ length: queryCount }, () =>
    (sentences[Math.floor(random() * sentences.length)] ?? '').split(' ').slice(0, 4).join(' '),
  );
  return { text: parts.join('\n'), queries };
}
