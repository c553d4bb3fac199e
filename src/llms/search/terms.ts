import { newStemmer } from 'snowball-stemmers';

const UNSPACED = '\\p{sc=Han}\\p{sc=Hiragana}\\p{sc=Katakana}\\p{sc=Hangul}';
const WORD = new RegExp(`[${UNSPACED}]+|(?:(?![${UNSPACED}])[\\p{L}\\p{N}\\p{M}_])+`, 'gu');
const ASCII_WORD = /\w+/g;
const IS_UNSPACED = new RegExp(`^[${UNSPACED}]`, 'u');
const PART = /\p{Lu}+(?!\p{Ll})\p{N}*|\p{Lu}?[^\p{Lu}_]+/gu;
/** Longer words are hashes and encoded data. */
const MAX_WORD_LENGTH = 64;
const MAX_CACHED_WORDS = 200_000;

/** Stop words, which say nothing about a question's subject. */
const STOP_WORDS = new Set(
  (
    'a about am an and any are as at be been by can could did do does for from has have how i if ' +
    'in into is it its me much my of on or s should so that the their there this to was we what ' +
    'when where which who whom why will with would you your ' +
    'в во где для же и из или как какие какой когда ли мне можно на о по почему с что это я ' +
    '如何 怎么 怎样 什么 可以'
  ).split(' '),
);

const english = newStemmer('english');
const russian = newStemmer('russian');
const known = new Map<string, readonly string[]>();

/** Called for every word. Most are ASCII, and can skip the Unicode script tables. */
function isUnspaced(word: string): boolean {
  return word.charCodeAt(0) > 0x7f && IS_UNSPACED.test(word);
}

function stem(word: string): string {
  const lower = word.toLowerCase().replaceAll('ё', 'е');
  return /\p{sc=Cyrillic}/u.test(lower) ? russian.stem(lower) : english.stem(lower);
}

/** `getUserId` and `get_user_id` both give their three parts, and the three joined. */
function termsOfWord(word: string): readonly string[] {
  if (isUnspaced(word)) {
    // These scripts do not mark where a word ends, so each pair of characters is a term.
    const characters = [...word];
    return characters.length === 1
      ? characters
      : characters.slice(1).map((last, at) => characters[at] + last);
  }
  if (word.length > MAX_WORD_LENGTH) return [];
  let terms = known.get(word);
  if (!terms) {
    const parts = word.match(PART) ?? [];
    terms = (parts.length > 1 ? [...parts, parts.join('')] : parts).map(stem);
    if (known.size >= MAX_CACHED_WORDS) known.clear();
    known.set(word, terms);
  }
  return terms;
}

function wordsOf(text: string): string[] {
  const isAscii = Buffer.byteLength(text) === text.length;
  return (isAscii ? text.match(ASCII_WORD) : text.normalize('NFKC').match(WORD)) ?? [];
}

export function termsOf(text: string): string[] {
  const terms = [];
  for (const word of wordsOf(text)) {
    for (const term of termsOfWord(word)) terms.push(term);
    // A lone character is looked up as the start of a pair, which the last one is not.
    if (isUnspaced(word)) terms.push([...word].at(-1) ?? '');
  }
  return terms;
}

/** Without the stop words, unless there is nothing else. */
export function queryTerms(query: string): string[] {
  const words = wordsOf(query).filter((word) => !STOP_WORDS.has(word.toLowerCase()));
  const terms = words.flatMap(termsOfWord).filter((term) => !STOP_WORDS.has(term));
  return [...new Set(terms.length > 0 ? terms : termsOf(query))];
}
