import { readableLine, type LogRecord } from './readable-line';

const MAX_BACKLOG_BYTES = 4 * 1024 * 1024;

/** Readable lines on stderr, since stdout carries the protocol under stdio. */
export class TerminalLog {
  private readonly colour = process.stderr.isTTY && !process.env.NO_COLOR;

  constructor() {
    // A closed terminal or pipe is no reason to stop serving.
    process.stderr.on('error', () => undefined);
  }

  show(record: LogRecord): void {
    // Some stdio clients never read stderr. The file still gets every line.
    if (process.stderr.writableLength > MAX_BACKLOG_BYTES) return;
    process.stderr.write(readableLine(record, this.colour));
  }
}
