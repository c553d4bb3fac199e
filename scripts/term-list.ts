/** An option, an argument or a parameter. */
export interface Term {
  readonly name: string;
  /** All that the page says about it, starting with its name. */
  readonly text: string;
}

/** A shorter text is quicker to read again than to look up. */
const MIN_SHARED_WORDS = 5;

/** Writes markdown lists in which a term that an earlier list has refers to that list. */
export class TermLists {
  /** By a term's text, the command or tool that had it first. */
  private readonly firstOwners = new Map<string, string>();

  list(owner: string, terms: readonly Term[]): string {
    const items = new Set<string>();
    const firstOwnerOf = ({ text }: Term): string | undefined => this.firstOwners.get(text);
    for (const term of terms) {
      const first = firstOwnerOf(term);
      const shared = terms.filter((each) => firstOwnerOf(each) === first);
      const names = shared.map(({ name }) => `\`${name}\``).join(', ');
      items.add(first ? `- ${names}: as for \`${first}\`` : `- ${term.text}`);
    }
    for (const term of terms) {
      const isLong = term.text.split(' ').length >= MIN_SHARED_WORDS;
      if (isLong && !firstOwnerOf(term)) this.firstOwners.set(term.text, owner);
    }
    return [...items].join('\n');
  }
}

/** Text in which markdown reads no HTML tag and no emphasis. */
export function escaped(text: string): string {
  return text.replace(/[<*]/g, '\\$&');
}
