import { localTime } from '../common/local-time';

export interface LogRecord {
  readonly level: string;
  readonly time: string;
  readonly context?: string;
  readonly msg?: string;
  readonly err?: { readonly stack?: string };
  readonly [field: string]: unknown;
}

const DIM = 2;
const LEVEL_COLOURS: Record<string, number> = { info: 32, warn: 33, error: 31, fatal: 31 };
const CONTROL_CHARACTERS = /[^\P{Cc}\n\t]/gu;

/** A record as a person reads it: time, level, source, message, other fields, then any stack. */
export function readableLine(record: LogRecord, colour: boolean): string {
  const { level, time, pid, context, msg, err, ...fields } = record;
  const paint = (code: number, text: string): string =>
    colour ? `\x1b[${code}m${text}\x1b[0m` : text;

  const details = Object.entries(fields).map(([name, value]) => `${name}=${JSON.stringify(value)}`);
  const summary = [context && `[${context}]`, msg, ...details].filter(Boolean).join(' ');
  return [
    paint(DIM, localTime(time)),
    paint(LEVEL_COLOURS[level] ?? DIM, level.toUpperCase().padEnd(5)),
    `${harmless(err?.stack ? `${summary}\n${err.stack}` : summary)}\n`,
  ].join(' ');
}

/** Tools write to the log, so their text must not control the terminal or look like a new record. */
function harmless(text: string): string {
  return text
    .trimEnd()
    .replace(/\r?\n/g, '\n    ')
    .replace(CONTROL_CHARACTERS, (c) => `\\x${c.charCodeAt(0).toString(16).padStart(2, '0')}`);
}
