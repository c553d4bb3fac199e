export interface PythonLine {
  readonly index: number;
  readonly text: string;
  /** Where the line begins. Only at a statement does indentation mean anything to Python. */
  readonly begins: 'statement' | 'continuation' | 'string';
}

interface Literal {
  readonly quote: string;
  readonly formatted: boolean;
}
/** A `field` is the `{…}` of an f-string, which may hold strings of its own. */
type Scope = Literal | 'bracket' | 'field' | 'format-spec';

const FORMAT_PREFIX = /(?:^|\W)(?:[ft]r?|r[ft])$/i;

/** Follows strings, comments and brackets as Python's tokenizer does, but accepts any text. */
class Scanner {
  private readonly scopes: Scope[] = [];
  private openLiterals = 0;
  private joined = false;

  get position(): PythonLine['begins'] {
    if (this.openLiterals > 0) return 'string';
    return this.joined || this.scopes.length > 0 ? 'continuation' : 'statement';
  }

  read(line: string): void {
    this.joined = false;
    for (let at = 0; at < line.length;) {
      const scope = this.scopes.at(-1);
      if (typeof scope === 'object') at += this.inLiteral(line, at, scope);
      else if (scope === 'format-spec') at += this.inFormatSpec(line.charAt(at));
      else at += this.inCode(line, at, scope);
    }
    // An apostrophe in prose opens a string that ends with its line.
    const scope = this.scopes.at(-1);
    if (typeof scope === 'object' && scope.quote.length === 1 && !this.joined) this.closeLiteral();
  }

  // Each of these returns how many characters it took.

  private inCode(line: string, at: number, scope: Scope | undefined): number {
    const character = line.charAt(at);
    if (character === '#') return line.length - at;
    if (character === '"' || character === "'") {
      const quote = line.startsWith(character.repeat(3), at) ? character.repeat(3) : character;
      const formatted = FORMAT_PREFIX.test(line.slice(Math.max(0, at - 3), at));
      this.scopes.push({ quote, formatted });
      this.openLiterals++;
      return quote.length;
    }
    if ('([{'.includes(character)) this.scopes.push('bracket');
    else if (')]}'.includes(character)) this.scopes.pop();
    else if (character === ':' && scope === 'field') this.scopes.splice(-1, 1, 'format-spec');
    else if (character === '\\') this.joined = at === line.length - 1;
    return 1;
  }

  private inLiteral(line: string, at: number, { quote, formatted }: Literal): number {
    if (line.startsWith(quote, at)) {
      this.closeLiteral();
      return quote.length;
    }
    if (line[at] === '\\') {
      this.joined = at === line.length - 1;
      return line[at + 1] === '{' ? 1 : 2;
    }
    if (!formatted || line[at] !== '{') return 1;
    if (line[at + 1] === '{') return 2;
    this.scopes.push('field');
    return 1;
  }

  private inFormatSpec(character: string): number {
    if (character === '{') this.scopes.push('field');
    else if (character === '}') this.scopes.pop();
    return 1;
  }

  private closeLiteral(): void {
    this.scopes.pop();
    this.openLiterals--;
  }
}

/** The lines from `start` on, read as Python that begins there. */
export function* pythonLines(lines: readonly string[], start = 0): Generator<PythonLine> {
  const scanner = new Scanner();
  for (let index = start; index < lines.length; index++) {
    const text = lines[index] ?? '';
    yield { index, text, begins: scanner.position };
    scanner.read(text);
  }
}
