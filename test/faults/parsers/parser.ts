export interface Parser {
  readonly name: string;
  readonly parse: (text: string) => unknown;
  /** Names of the error classes that it may throw. By default it takes any input. */
  readonly refuses?: string[];
  /** Input that it accepts, which is mutated and stretched. */
  readonly samples: string[];
  /** Pieces of its syntax, beside those that every parser gets. */
  readonly tokens: string[];
  /** Why it may take quadratic time. */
  readonly mayBeSlow?: string;
}

export const JSON_TOKENS = ['[', ']', '{', '}', '{"a":', ',', 'null', '1e999', '"__proto__":'];

export function ofBytes(parse: (bytes: Buffer) => unknown) {
  // Latin-1, so that the bytes are often not UTF-8.
  return (text: string) => parse(Buffer.from(text, 'latin1'));
}

/** For a parser of JSON values: text that is not JSON never reaches it. */
export function ofJson(parse: (value: any) => unknown) {
  return (text: string) => {
    let value;
    try {
      value = JSON.parse(text);
    } catch {
      return undefined;
    }
    return parse(value);
  };
}

/** For a matcher: the text before the first `|` is the pattern, and the rest its subject. */
export function ofPair(parse: (pattern: string, subject: string) => unknown) {
  return (text: string) => {
    const [pattern, ...subject] = text.split('|');
    return parse(pattern!, subject.join('|'));
  };
}
