import { InvalidArgumentError } from 'commander';
import { withoutBrackets } from '../common/brackets';
import { DAY_MS, HOUR_MS, MINUTE_MS } from '../common/durations';
import { commaSeparated } from '../config/parsers';

export function parsePort(text: string): number {
  const port = Number(text);
  if (Number.isInteger(port) && port >= 1 && port <= 65534) return port;
  throw new InvalidArgumentError('Expected 1 to 65534; the admin port is the next one up.');
}

export function parseHost(text: string): string {
  // Node would bind an empty host to every address.
  if (!text.trim()) throw new InvalidArgumentError('Expected a host name or an address.');
  return withoutBrackets(text.toLowerCase());
}

export function parseCount(text: string): number {
  if (/^[1-9]\d{0,14}$/.test(text)) return Number(text);
  throw new InvalidArgumentError('Expected a whole number above 0.');
}

/** An empty name would turn an item's URL into the URL of the whole list. */
export function parseName(text: string): string {
  if (text.trim()) return text;
  throw new InvalidArgumentError('Expected a name.');
}

/** For an option that may be repeated. */
export function collect(text: string, earlier: string[] = []): string[] {
  return [...earlier, text];
}

/** Comma-separated, and the option may be repeated. */
export function parseList(text: string, earlier: string[] = []): string[] {
  return [...earlier, ...commaSeparated(String)(text)];
}

const UNIT_MS: Record<string, number> = { s: 1000, m: MINUTE_MS, h: HOUR_MS, d: DAY_MS };

function writtenTime(text: string): number {
  const day = text.slice(0, 10);
  // JavaScript would take February 30 for a day in March.
  if (new Date(day).toJSON()?.slice(0, 10) !== day) return NaN;
  // It also reads a bare date as UTC, but a time with no zone as local.
  return Date.parse(text === day ? `${day}T00:00` : text);
}

/**
 * Parses a date, a time, or a duration such as `30d` before (-1) or after (1) now, into an ISO
 * time.
 */
export function timeParser(direction: 1 | -1, now = Date.now): (text: string) => string {
  return (text) => {
    const [, amount, unit = ''] = /^(\d{1,7})([smhd])$/.exec(text) ?? [];
    const time = amount
      ? now() + direction * Number(amount) * (UNIT_MS[unit] ?? NaN)
      : writtenTime(text);
    if (!Number.isNaN(time)) return new Date(time).toISOString();
    throw new InvalidArgumentError(
      'Expected a duration such as 90s, 15m, 2h or 30d, or a time such as 2030-01-31T12:00.',
    );
  };
}
