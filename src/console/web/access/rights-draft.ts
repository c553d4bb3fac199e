import { attempt } from '../../../common/attempt';
import type { Rights } from '../../../storage/records/roles.repository';

/** The rights that keys and roles share, as they are typed. */
export interface RightsDraft {
  readonly tools: string;
  readonly hosts: string;
  readonly authors: string;
  readonly scopes: readonly string[];
  readonly rate: string;
}

export type RightsBody = Omit<Rights, 'scopes'> & { scopes: readonly string[] };

const NO_RIGHTS: Rights = { tools: [], hosts: ['*'], authors: [], scopes: [], rate_limit: null };
const ITEM = /("(?:[^"\\]|\\.)*")(?=\s*?(?:[,\n]|$))|[^,\s][^,\n]*/g;

/** A pattern that would not be read back as it is, such as a URI with a comma, is put in quotes. */
export function patternsText(patterns: readonly string[]): string {
  const needsQuotes = (pattern: string): boolean => /^["\s]|[,\r\n]|\s$/.test(pattern);
  return patterns.map((each) => (needsQuotes(each) ? JSON.stringify(each) : each)).join(', ');
}

export function patternsIn(text: string): string[] {
  return [...text.matchAll(ITEM)].map(
    ([item, quoted]) => (quoted && attempt(() => JSON.parse(quoted) as string)) || item.trim(),
  );
}

export function rightsDraftOf(rights = NO_RIGHTS): RightsDraft {
  const { tools, hosts, authors, scopes, rate_limit } = rights;
  return {
    // An admin's "*" is implied by the scope, so unticking the scope must not leave it behind.
    tools: scopes.includes('admin') ? '' : patternsText(tools),
    hosts: patternsText(hosts),
    authors: patternsText(authors),
    scopes: scopes.filter((scope) => scope !== 'call'),
    rate: String(rate_limit ?? ''),
  };
}

/** Throws if the rate limit is not a number. */
export function rightsIn({ tools, hosts, authors, scopes, rate }: RightsDraft): RightsBody {
  const isAdmin = scopes.includes('admin');
  if (!/^([1-9]\d*)?$/.test(rate.trim()))
    throw new Error(`The rate limit must be a whole number above 0, not “${rate}”.`);
  return {
    tools: isAdmin ? ['*'] : patternsIn(tools),
    hosts: isAdmin ? ['*'] : patternsIn(hosts),
    authors: patternsIn(authors),
    scopes,
    rate_limit: rate.trim() ? Number(rate) : null,
  };
}
