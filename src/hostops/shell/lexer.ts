interface HereDocument {
  readonly delimiter: string;
  readonly stripsTabs: boolean;
  readonly expands: boolean;
}

const REDIRECTION = /\d*(?:<<<|<<-?|<[>&]?|>[>&|]?)(?!\()|&>>?/y;
const ENDS_WORD = ' \t\n;&|()<>';
/** Stands for the output of a substitution, which only the host can know. */
const UNKNOWN = '\0';
/** Deeper than any real command, and shallow enough for the stack. */
const MAX_NESTING = 50;

/** Words after which a command begins. */
const LEADS_IN = new Set(['if', 'then', 'elif', 'else', 'while', 'until', 'do', '!', '{']);

/**
 * The simple commands of a shell script, each as its words without quotes or redirections. Those in
 * substitutions are included. Nothing is expanded, and no input is an error.
 */
export function simpleCommands(script: string): string[][] {
  const commands: string[][] = [];
  new Lexer(script, commands, 0).readScript(false);
  return commands;
}

class Lexer {
  private at = 0;
  private hereDocuments: HereDocument[] = [];

  constructor(
    private readonly text: string,
    private readonly commands: string[][],
    private nesting: number,
  ) {}

  /** Reads to the end of the text or, in a substitution, past its closing parenthesis. */
  readScript(inSubstitution: boolean): void {
    const open: ('(' | 'case')[] = [];
    let words: string[] = [];
    const endCommand = (): void => {
      if (words.length > 0) this.commands.push(words);
      words = [];
    };
    while (this.at < this.text.length) {
      const char = this.text.charAt(this.at);
      if (char === ' ' || char === '\t') this.at++;
      else if (this.text.startsWith('\\\n', this.at)) this.at += 2;
      else if (char === '#') this.readUntil('\n');
      else if (this.readRedirection()) continue;
      else if (!ENDS_WORD.includes(char)) {
        const word = this.readWord();
        if (words.length === 0 && word === 'case') open.push('case');
        if (words.length === 0 && word === 'esac' && open.at(-1) === 'case') open.pop();
        if (words.length > 0 || !LEADS_IN.has(word)) words.push(word);
      } else {
        this.at++;
        // What stands before the parenthesis of a case is a pattern, not a command.
        if (char === ')' && open.at(-1) === 'case') words = [];
        else if (char === ')' && !open.pop() && inSubstitution) break;
        if (char === '(') open.push('(');
        endCommand();
        if (char === '\n') this.readHereDocuments();
      }
    }
    endCommand();
  }

  private readRedirection(): boolean {
    REDIRECTION.lastIndex = this.at;
    const operator = REDIRECTION.exec(this.text)?.[0];
    if (!operator) return false;
    this.at += operator.length;
    while (/[ \t]/.test(this.text.charAt(this.at))) this.at++;
    const start = this.at;
    const delimiter = this.readWord();
    if (/^\d*<<-?$/.test(operator)) {
      const expands = delimiter === this.text.slice(start, this.at);
      this.hereDocuments.push({ delimiter, expands, stripsTabs: operator.endsWith('-') });
    }
    return true;
  }

  private readHereDocuments(): void {
    for (const { delimiter, stripsTabs, expands } of this.hereDocuments.splice(0)) {
      let body = '';
      while (this.at < this.text.length) {
        const line = this.readUntil('\n');
        this.at++;
        if ((stripsTabs ? line.replace(/^\t+/, '') : line) === delimiter) break;
        body += `${line}\n`;
      }
      if (expands) this.nested(body)?.readDoubleQuoted(undefined);
    }
  }

  private readWord(): string {
    let word = '';
    while (this.at < this.text.length && !ENDS_WORD.includes(this.text.charAt(this.at))) {
      const char = this.text.charAt(this.at++);
      if (char === '\\') word += this.text.charAt(this.at++).replace('\n', '');
      else if (char === '"') word += this.readDoubleQuoted('"');
      else if (char === "'") {
        word += this.readUntil("'");
        this.at++;
      } else word += this.readSubstitution(char) ?? char;
    }
    return word;
  }

  private readDoubleQuoted(closing: '"' | undefined): string {
    let value = '';
    while (this.at < this.text.length) {
      const char = this.text.charAt(this.at++);
      if (char === closing) break;
      if (char === '\\' && /[$`"\\\n]/.test(this.text.charAt(this.at))) {
        value += this.text.charAt(this.at++).replace('\n', '');
      } else value += this.readSubstitution(char) ?? char;
    }
    return value;
  }

  /** `char` has just been read. Undefined where it opens no substitution. */
  private readSubstitution(char: string): string | undefined {
    if (char === '`') {
      const start = this.at;
      while (this.at < this.text.length && this.text[this.at] !== '`') {
        this.at += this.text[this.at] === '\\' ? 2 : 1;
      }
      const script = this.text.slice(start, this.at++).replace(/\\([$`\\])/g, '$1');
      this.nested(script)?.readScript(false);
      return UNKNOWN;
    }
    if (char !== '$' || this.text[this.at] !== '(' || this.nesting >= MAX_NESTING) return undefined;
    this.at++;
    this.nesting++;
    this.readScript(true);
    this.nesting--;
    return UNKNOWN;
  }

  private nested(text: string): Lexer | undefined {
    return this.nesting < MAX_NESTING
      ? new Lexer(text, this.commands, this.nesting + 1)
      : undefined;
  }

  /** Stops before `end`. */
  private readUntil(end: string): string {
    const start = this.at;
    const found = this.text.indexOf(end, start);
    this.at = found < 0 ? this.text.length : found;
    return this.text.slice(start, this.at);
  }
}
