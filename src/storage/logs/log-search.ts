import { isObject } from '../../common/is-object';
import type { LogEntry, LogSearch } from './log.repository';

function wordsOf({ text }: LogSearch): string[] {
  return text.toLowerCase().match(/\S+/g) ?? [];
}

export function matchesSearches(entry: LogEntry, searches: readonly LogSearch[]): boolean {
  const records = [entry, 'details' in entry && entry.details].filter(isObject);
  return searches.every((search) => {
    const texts = records
      .flatMap((record) => search.fields.map((field) => record[field]))
      .flatMap((value) => (typeof value === 'string' ? value.toLowerCase() : []));
    return wordsOf(search).every((word) => texts.some((text) => text.includes(word)));
  });
}

/**
 * Regular expressions, for JavaScript and PostgreSQL alike, that the JSON of a matching entry matches
 * when case is ignored. They rule out most entries without parsing them. They use only a word's longest
 * run of ASCII, since JSON may escape other characters, and their case depends on the database's locale.
 */
export function prefiltersOf(searches: readonly LogSearch[]): string[] {
  return searches.flatMap((search) =>
    wordsOf(search).flatMap((word) => {
      const [run] = word.split(/[^\w-]+/).sort((a, b) => b.length - a.length);
      return run ? String.raw`"(?:${search.fields.join('|')})":"(?:[^"\\]|\\.)*${run}` : [];
    }),
  );
}
