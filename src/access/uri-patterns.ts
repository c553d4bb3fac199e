import { unescape } from 'node:querystring';
import { matchesWildcard } from '../common/wildcard';

/** One way in which a library may interpret a URI. */
type Reading = Readonly<Record<'whole' | 'withoutFragment' | 'withoutQuery', string>>;

const HAS_QUERY = /\?[^?]*=/;
const ENCODED_WILDCARD = /%(2a|3f)/i;

function decoded(text: string): string {
  return text.replace(/(?:%[\da-f]{2})+/gi, (escapes) => unescape(escapes));
}

/** As pydantic does it: resolves `..`, drops tabs and a default port, and so on. */
function normalized(uri: string): string {
  return URL.canParse(uri) ? new URL(uri).href : uri;
}

/** SDK 1 normalises a URI, SDK 2 decodes it, and FastMCP does both and may drop its query and fragment. */
function readingsOf(uri: string): Reading[] {
  // Code that uses a decoded variable as a path follows `..%2F`.
  const spellings = new Set([uri, normalized(uri), normalized(uri.replace(/%2f/gi, '/'))]);
  return [...spellings].map((spelling) => ({
    whole: decoded(spelling),
    withoutFragment: decoded(spelling.replace(/#.*/s, '')),
    withoutQuery: decoded(spelling.replace(/[?#].*/s, '')),
  }));
}

function allows(pattern: string, { whole, withoutFragment, withoutQuery }: Reading): boolean {
  const plain = ENCODED_WILDCARD.test(pattern) ? pattern : decoded(pattern);
  if (!matchesWildcard(plain, whole)) return false;
  // Otherwise `note://*.md` would let `note://payroll#.md` through.
  if (pattern.includes('#')) return true;
  return matchesWildcard(plain, HAS_QUERY.test(pattern) ? withoutFragment : withoutQuery);
}

function excludes(pattern: string, reading: Reading): boolean {
  return Object.values(reading).some((text) => matchesWildcard(decoded(pattern), text));
}

/**
 * `isNamedBy` for a resource. Every interpretation of the URI must match a pattern, and none a `!`
 * pattern.
 */
export function isUriNamedBy(patterns: readonly string[], uri: string): boolean {
  const readings = readingsOf(uri);
  let named = false;
  for (const pattern of patterns) {
    if (!pattern.startsWith('!'))
      named ||= pattern === uri || readings.every((reading) => allows(pattern, reading));
    else if (readings.some((reading) => excludes(pattern.slice(1), reading))) return false;
  }
  return named;
}
