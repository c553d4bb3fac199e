const MASK = Buffer.from('***');
const NEWLINE = 0x0a;
/** What sudo's pwfeedback shows for each character, and erases it with. */
const FEEDBACK = /\*+(\x08 \x08)+/; // eslint-disable-line no-control-regex
const MAX_PROMPT_LINE_BYTES = 8192;
const KEPT_CHARACTERS = 2000;

/** Sorts one of ssh's streams into the wrapper's reports, the command's output, and the rest. */
export class WrapperStream {
  /** The latest output without the reports, masked. It holds the error messages of ssh and sudo. */
  recent = '';
  masked = false;
  private started = false;
  private report?: string;
  private promptLine?: Buffer;
  private readonly marks: SequenceFilter;
  private readonly secrets?: SequenceFilter;

  constructor(
    mark: string,
    secret: string | undefined,
    private readonly onReport: (kind: string, detail: string) => void,
    private readonly onOutput: (chunk: Buffer) => void,
  ) {
    const emit = (bytes: Buffer): void => this.emit(bytes);
    const mask = (): void => {
      this.masked = true;
      emit(MASK);
    };
    if (secret) this.secrets = new SequenceFilter(Buffer.from(secret), emit, mask);
    this.marks = new SequenceFilter(
      Buffer.from(mark),
      (bytes) => this.take(bytes),
      () => (this.report = ''),
    );
  }

  push(chunk: Buffer): void {
    this.marks.push(chunk);
  }

  flush(): void {
    this.marks.flush();
    this.releasePromptLine();
    this.secrets?.flush();
  }

  /** Takes the asterisks, which show the password's length, out of the rest of the line. */
  hideFeedback(): void {
    this.promptLine ??= Buffer.alloc(0);
  }

  private releasePromptLine(): void {
    const text = this.promptLine?.toString('latin1').replace(FEEDBACK, '');
    this.promptLine = undefined;
    if (text) this.takeOutput(Buffer.from(text, 'latin1'));
  }

  private takeOutput(bytes: Buffer): void {
    if (!this.promptLine) return this.secrets ? this.secrets.push(bytes) : this.emit(bytes);
    this.promptLine = Buffer.concat([this.promptLine, bytes]);
    if (bytes.includes(NEWLINE) || this.promptLine.length > MAX_PROMPT_LINE_BYTES) {
      this.releasePromptLine();
    }
  }

  private take(bytes: Buffer): void {
    if (this.report === undefined) return this.takeOutput(bytes);
    const end = bytes.indexOf(NEWLINE);
    const text = bytes.toString('utf8', 0, end < 0 ? bytes.length : end);
    this.report = (this.report + text).slice(0, KEPT_CHARACTERS);
    if (end < 0) return;
    const [kind = '', ...detail] = this.report.trim().split(' ');
    this.report = undefined;
    if (kind === 'started') {
      // Whatever came before is a banner, or a login script's chatter.
      this.secrets?.flush();
      this.started = true;
    }
    this.onReport(kind, detail.join(' '));
    if (end + 1 < bytes.length) this.take(bytes.subarray(end + 1));
  }

  private emit(bytes: Buffer): void {
    const text = bytes.subarray(-KEPT_CHARACTERS).toString();
    this.recent = (this.recent + text).slice(-KEPT_CHARACTERS);
    if (this.started) this.onOutput(bytes);
  }
}

/** How many bytes at the end of `bytes` could be the start of `sequence`. */
function overlap(bytes: Buffer, sequence: Buffer): number {
  for (let length = Math.min(sequence.length - 1, bytes.length); length > 0; length--) {
    if (bytes.compare(sequence, 0, length, bytes.length - length) === 0) return length;
  }
  return 0;
}

/** Finds a byte sequence in a stream, across chunks, and holds back only what could be its start. */
class SequenceFilter {
  private held: Buffer = Buffer.alloc(0);

  constructor(
    private readonly sequence: Buffer,
    private readonly onBytes: (bytes: Buffer) => void,
    private readonly onMatch: () => void,
  ) {}

  push(chunk: Buffer): void {
    let rest = this.held.length > 0 ? Buffer.concat([this.held, chunk]) : chunk;
    for (let at; (at = rest.indexOf(this.sequence)) >= 0;) {
      this.pass(rest.subarray(0, at));
      rest = rest.subarray(at + this.sequence.length);
      this.onMatch();
    }
    const end = rest.length - overlap(rest, this.sequence);
    this.held = rest.subarray(end);
    this.pass(rest.subarray(0, end));
  }

  flush(): void {
    this.pass(this.held);
    this.held = Buffer.alloc(0);
  }

  private pass(bytes: Buffer): void {
    if (bytes.length > 0) this.onBytes(bytes);
  }
}
