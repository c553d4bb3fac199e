import { startOfException } from './error-summary';

const GAP = '\n…\n';

/** At most `limit` characters: the start of an error, its final exception, and its end. */
export function shortenError(text: string, limit: number): string {
  if (text.length <= limit) return text;
  const exception = text.slice(startOfException(text));
  if (exception.length === text.length || exception.length <= limit / 2) return ends(text, limit);
  const share = Math.min(text.length - exception.length, Math.floor(limit / 3));
  return ends(text.slice(0, -exception.length), share) + ends(exception, limit - share);
}

/** PostgreSQL refuses half of a surrogate pair. */
function ends(text: string, limit: number): string {
  if (text.length <= limit) return text;
  const tail = Math.ceil((limit * 2) / 3);
  const start = text.slice(0, limit - tail - GAP.length).replace(/[\uD800-\uDBFF]$/, '');
  return start + GAP + text.slice(-tail).replace(/^[\uDC00-\uDFFF]/, '');
}
