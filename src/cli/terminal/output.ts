import { oneLine, plain, safeJson } from './plain-text';
import { isTerminal, paint, type Style } from './style';
import { type Cell, table } from './table';

/** Writes a line that is already sanitised. */
export function print(text: string): void {
  process.stdout.write(`${text}\n`);
}

/** Prints a message for the user to stderr, so that it stays out of a script's pipe. */
export function note(text: string, style?: Style): void {
  process.stderr.write(`${paint(style, plain(text), process.stderr)}\n`);
}

/** Exits quietly when a reader such as `head` closes the pipe. */
export function tolerateClosedPipes(): void {
  process.stdout.on('error', (error: NodeJS.ErrnoException) => {
    if (error.code === 'EPIPE') process.exit();
    note(`mcp-box: Cannot write the output: ${error.message}`);
    process.exit(1);
  });
  process.stderr.on('error', () => undefined);
}

/** A command's result: as JSON for a script, or else as text for a person. */
export class Output {
  constructor(readonly json: boolean) {}

  /** `describe` must sanitise any text that comes from the server. */
  show(value: unknown, describe: () => string): void {
    print(this.json ? safeJson(value, 2) : describe());
  }

  /** For one of many results: its JSON takes one line. */
  event(value: unknown, describe: () => string): void {
    print(this.json ? safeJson(value) : describe());
  }

  say(value: unknown, sentence: string): void {
    this.show(value, () => plain(sentence));
  }

  list<T>(
    items: readonly T[],
    columns: Record<string, (item: T) => Cell>,
    whenEmpty: string,
  ): void {
    if (items.length === 0 && !this.json) return note(whenEmpty);
    this.show(items, () => {
      const heading = Object.keys(columns).map((text): Cell => ({ text, style: 'bold' }));
      const rows = items.map((item) => Object.values(columns).map((cellOf) => cellOf(item)));
      return table([heading, ...rows], process.stdout.columns || Infinity);
    });
  }

  /** Unchanged when written to a file or a pipe, and sanitised on a terminal. */
  code(value: { code: string; source?: string }): void {
    if (value.source && !this.json)
      throw new Error(`It is not a Python file. Its source is ${value.source}.`);
    if (this.json || process.stdout.isTTY) this.say(value, value.code.trimEnd());
    else process.stdout.write(value.code);
  }
}

const FRAMES = '⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏';
const FRAME_MS = 100;
const QUIET_MS = 1000;
const CLEAR_LINE = '\r\x1b[K';

/** Shows a spinner on a terminal, and a single line elsewhere. */
export async function withProgress<T>(label: string, work: Promise<T>): Promise<T> {
  const { stderr } = process;
  const startedAt = Date.now();
  let animation: NodeJS.Timeout | undefined;
  let frame = 0;
  const draw = (): void => {
    const seconds = Math.floor((Date.now() - startedAt) / 1000);
    const line = `${FRAMES[frame++ % FRAMES.length]} ${seconds} s  ${oneLine(label)}`;
    stderr.write(CLEAR_LINE + line.slice(0, (stderr.columns || 80) - 1));
  };
  const delay = setTimeout(() => {
    if (isTerminal(stderr)) animation = setInterval(draw, FRAME_MS);
    else note(`${label}…`);
  }, QUIET_MS);
  try {
    return await work;
  } finally {
    clearTimeout(delay);
    clearInterval(animation);
    if (frame > 0) stderr.write(CLEAR_LINE);
  }
}
