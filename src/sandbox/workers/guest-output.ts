import type { Readable } from 'node:stream';
import { finished } from 'node:stream/promises';
import type { SecretMask } from '../../common/secret-mask';
import type { Call, PendingRequest } from './guest-message';

const MAX_CHARACTERS = 65_536;
const MAX_LINES = 500;
const TAIL_CHARACTERS = 2000;
/** More than the number of calls that are sent to a worker at once. */
const RECENT_CALLS = 512;

type StreamName = 'stdout' | 'stderr';

/** All that is kept of a recent call. The call itself would keep its result in memory. */
interface OutputTarget {
  readonly label: string;
  readonly capture: (line: string) => void;
}

function targetOf({ label, context }: Call): OutputTarget {
  return { label, capture: context.captureOutput };
}

/**
 * Logs a guest's stdout and stderr, and gives each line to the call that printed it. The output limit
 * is raised only when a call starts, so it also bounds an idle worker.
 */
export class GuestOutput {
  /** Resolves once all the output has been read. */
  readonly drained: Promise<unknown>;
  private readonly unfinished = { stdout: '', stderr: '' };
  /** Output may be read before its call's turn, or after its answer. */
  private readonly recent: { id: number; call?: OutputTarget }[] = [];
  private latest?: OutputTarget;
  private isLatestAlone = true;
  private charactersLeft = MAX_CHARACTERS;
  private linesLeft = MAX_LINES;
  private dropping = false;
  private tail = '';

  constructor(
    private readonly upload: string,
    streams: Readonly<Record<StreamName, Readable>>,
    private readonly log: (line: string) => void,
    private readonly mask?: SecretMask,
    private readonly running?: (id: number) => Call | undefined,
  ) {
    this.drained = Promise.all([
      this.follow('stdout', streams.stdout),
      this.follow('stderr', streams.stderr),
    ]);
  }

  /** The end of what the latest call, or the import, wrote to stderr. */
  get stderrTail(): string {
    const masked = this.mask?.text(this.tail) ?? this.tail;
    // Where the kept text was cut, its start may be the end of a secret.
    const whole =
      this.tail.length < this.keptCharacters ? masked : masked.slice(this.mask?.longest ?? 0);
    return whole.slice(-TAIL_CHARACTERS).trim().split(/\r?\n/).map(printable).join('\n');
  }

  expect({ id, call }: PendingRequest): void {
    this.recent[id % RECENT_CALLS] = { id, call: call && targetOf(call) };
  }

  /** Untagged lines belong to this call from here on, unless `others` run beside it. */
  beginCall(call: Call, others = 0): void {
    this.flush();
    this.latest = targetOf(call);
    this.isLatestAlone = others === 0;
    this.charactersLeft = Math.min(this.charactersLeft, others * MAX_CHARACTERS) + MAX_CHARACTERS;
    this.linesLeft = Math.min(this.linesLeft, others * MAX_LINES) + MAX_LINES;
    this.dropping = false;
    if (others === 0) this.tail = '';
  }

  /** Lines go only to the log from here on, until the next `beginCall`. */
  disown(): void {
    this.isLatestAlone = false;
  }

  /** Logs lines that still lack their newline. */
  flush(): void {
    this.flushStream('stdout');
    this.flushStream('stderr');
  }

  private get keptCharacters(): number {
    return TAIL_CHARACTERS + (this.mask?.longest ?? 0);
  }

  private async follow(name: StreamName, stream: Readable): Promise<void> {
    const throttle = new Throttle(stream);
    stream.setEncoding('utf8').on('data', (text: string) => {
      if (name === 'stderr')
        this.tail = (this.tail + text).replace(TAG, '').slice(-this.keptCharacters);
      if (this.dropping) throttle.charge(text.length);
      else this.take(name, text);
    });
    await finished(stream, { writable: false }).catch(() => undefined);
    this.flushStream(name);
  }

  private take(name: StreamName, text: string): void {
    const allowed = text.slice(0, this.charactersLeft);
    this.charactersLeft -= allowed.length;
    const lines = (this.unfinished[name] + allowed).split(/\r?\n/);
    const unfinished = lines.pop() ?? '';
    // The output limit may cut a secret in two, and the mask would then miss it.
    this.unfinished[name] = this.mask && allowed.length < text.length ? '' : unfinished;
    const room = this.linesLeft;
    for (const line of lines) this.write(name, line);
    // Its call has been answered, so nothing will finish the line.
    const id = splitAtTags(this.unfinished[name]).at(-1)?.id;
    if (id !== undefined && !this.running?.(id)) this.flushStream(name);

    if (allowed.length < text.length || lines.length > room) {
      this.flush();
      this.dropping = true;
      const allowance = `${MAX_LINES} lines or ${MAX_CHARACTERS} characters`;
      this.log(printable(`${this.sourceOf(this.latest)}: output past ${allowance} is dropped`));
    }
  }

  private flushStream(name: StreamName): void {
    if (this.unfinished[name]) this.write(name, this.unfinished[name]);
    this.unfinished[name] = '';
  }

  private write(name: StreamName, line: string): void {
    if (this.linesLeft === 0) return;
    this.linesLeft--;
    const lone = this.isLatestAlone ? this.latest : undefined;
    for (const { id, text } of splitAtTags(line)) {
      const call = id === undefined ? lone : this.callWith(id);
      const masked = this.mask?.text(text) ?? text;
      call?.capture(masked);
      this.log(printable(`${this.sourceOf(call ?? this.latest)} ${name}: ${masked}`));
    }
  }

  private callWith(id: number): OutputTarget | undefined {
    const recent = this.recent[id % RECENT_CALLS];
    if (recent?.id === id) return recent.call;
    const running = this.running?.(id);
    return running && targetOf(running);
  }

  private sourceOf(call?: OutputTarget): string {
    return `${this.upload}/${call?.label ?? 'import'}`;
  }
}

// From guest/box_runner/main.py.
// eslint-disable-next-line no-control-regex
const TAG = /\x1e(\d{1,15})\x1f/g;

interface TaggedLine {
  /** The request that printed it. Absent from what an import, a subprocess or C code printed. */
  readonly id?: number;
  text: string;
}

/** Splits a line to which several calls wrote into one line for each call. */
export function splitAtTags(line: string): TaggedLine[] {
  const [untagged = '', ...rest] = line.split(TAG);
  const lines: TaggedLine[] = untagged || rest.length === 0 ? [{ text: untagged }] : [];
  for (let index = 0; index < rest.length; index += 2) {
    const [id, text] = [Number(rest[index]), rest[index + 1] ?? ''];
    const last = lines.at(-1);
    if (last?.id === id) last.text += text;
    else lines.push({ id, text });
  }
  return lines;
}

// Controls but the tab, line separators, and the marks that reorder text.
const UNPRINTABLE = /[^\P{Cc}\t]|[\u2028\u2029\u202a-\u202e\u2066-\u2069]/gu;

/** Escapes whatever could forge a log line or drive a terminal. */
export function printable(text: string): string {
  return text.replace(UNPRINTABLE, (character) => {
    const hex = character.charCodeAt(0).toString(16);
    return hex.length > 2 ? `\\u${hex}` : `\\x${hex.padStart(2, '0')}`;
  });
}

const PAUSE_MS = 4;
const CHARACTERS_PER_PAUSE = 65_536;

/** Pauses a stream as unwanted text accumulates, so that a flood slows its sender and not the server. */
export class Throttle {
  private characters = 0;
  private pauses = 0;

  constructor(private readonly stream: Readable) {}

  charge(characters: number): void {
    this.characters += characters;
    if (this.characters < CHARACTERS_PER_PAUSE) return;
    this.characters = 0;
    this.pauseUntil(new Promise((resolve) => setTimeout(resolve, PAUSE_MS)));
  }

  /** The promise must not reject. */
  pauseUntil(done: Promise<unknown>): void {
    this.pauses++;
    this.stream.pause();
    void done.then(() => --this.pauses === 0 && this.stream.resume());
  }
}
