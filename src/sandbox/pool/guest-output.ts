import type { Readable } from 'node:stream';
import { finished } from 'node:stream/promises';
import { printable } from './printable';
import { Throttle } from './throttle';

const MAX_CHARACTERS = 65_536;
const MAX_LINES = 500;
const TAIL_CHARACTERS = 2000;

type StreamName = 'stdout' | 'stderr';

/**
 * Logs a guest's stdout and stderr. An allowance lasts from the start of one call to the start of
 * the next, so it also bounds what an idle worker prints.
 */
export class GuestOutput {
  /** Resolves once all the output has been read. */
  readonly drained: Promise<unknown>;
  private readonly unfinished = { stdout: '', stderr: '' };
  private activity = 'import';
  private characters = 0;
  private lines = 0;
  private dropping = false;
  private tail = '';

  constructor(
    private readonly upload: string,
    streams: Readonly<Record<StreamName, Readable>>,
    private readonly log: (line: string) => void,
  ) {
    this.drained = Promise.all([
      this.follow('stdout', streams.stdout),
      this.follow('stderr', streams.stderr),
    ]);
  }

  /** The end of what the latest call, or the import, wrote to stderr. */
  get stderrTail(): string {
    return this.tail.trim().split(/\r?\n/).map(printable).join('\n');
  }

  beginCall(toolName: string): void {
    this.flush();
    this.activity = toolName;
    this.characters = this.lines = 0;
    this.dropping = false;
    this.tail = '';
  }

  /** Logs lines that still lack their newline. */
  flush(): void {
    this.flushStream('stdout');
    this.flushStream('stderr');
  }

  private async follow(name: StreamName, stream: Readable): Promise<void> {
    const throttle = new Throttle(stream);
    stream.setEncoding('utf8').on('data', (text: string) => {
      if (name === 'stderr') this.tail = (this.tail + text).slice(-TAIL_CHARACTERS);
      if (this.dropping) throttle.charge(text.length);
      else this.take(name, text);
    });
    await finished(stream, { writable: false }).catch(() => undefined);
    this.flushStream(name);
  }

  private take(name: StreamName, text: string): void {
    const allowed = text.slice(0, MAX_CHARACTERS - this.characters);
    this.characters += allowed.length;
    const lines = (this.unfinished[name] + allowed).split(/\r?\n/);
    this.unfinished[name] = lines.pop() ?? '';
    const room = MAX_LINES - this.lines;
    for (const line of lines) this.write(name, line);

    if (allowed.length < text.length || lines.length > room) {
      this.flush();
      this.dropping = true;
      const allowance = `${MAX_LINES} lines or ${MAX_CHARACTERS} characters`;
      this.log(printable(`${this.upload}/${this.activity}: output past ${allowance} is dropped`));
    }
  }

  private flushStream(name: StreamName): void {
    if (this.unfinished[name]) this.write(name, this.unfinished[name]);
    this.unfinished[name] = '';
  }

  private write(name: StreamName, line: string): void {
    if (this.lines === MAX_LINES) return;
    this.lines++;
    this.log(printable(`${this.upload}/${this.activity} ${name}: ${line}`));
  }
}
