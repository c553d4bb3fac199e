/**
 * An ISO 8601 time in milliseconds since 1970, or NaN. One with no zone is UTC: `Date.parse` would
 * take the server's own, which a client cannot know and replicas need not share.
 */
export function parseIsoTime(text: string): number {
  return Date.parse(/[T ][\d:.]+$/.test(text) ? `${text}Z` : text);
}
