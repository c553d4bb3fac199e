import { DAY_MS, HOUR_MS, MINUTE_MS } from '../../../common/durations';

const UNITS = [
  ['year', 365 * DAY_MS],
  ['month', 30 * DAY_MS],
  ['day', DAY_MS],
  ['hour', HOUR_MS],
  ['minute', MINUTE_MS],
] as const;

const relative = new Intl.RelativeTimeFormat('en');

export function fromNow(time: string, now: number): string {
  const ahead = Date.parse(time) - now;
  const found = UNITS.find(([, length]) => Math.abs(ahead) >= length);
  if (found) return relative.format(Math.round(ahead / found[1]), found[0]);
  return ahead > 5000 ? 'within a minute' : 'just now';
}

export function duration(milliseconds: number): string {
  if (milliseconds >= 999.5) return `${(milliseconds / 1000).toFixed(1)} s`;
  return `${milliseconds.toFixed(milliseconds < 10 ? 1 : 0)} ms`;
}

/** In its two largest units, such as `14 min 5 s`. */
export function timeSpan(seconds: number): string {
  const [hours, minutes] = [Math.floor(seconds / 3600), Math.floor(seconds / 60) % 60];
  if (hours > 0) return minutes > 0 ? `${hours} h ${minutes} min` : `${hours} h`;
  if (minutes === 0) return `${seconds} s`;
  return seconds % 60 >= 1 ? `${minutes} min ${Math.floor(seconds % 60)} s` : `${minutes} min`;
}

export function byteSize(bytes: number): string {
  const power = [3, 2, 1].find((each) => bytes >= 1024 ** each);
  if (!power) return `${bytes} B`;
  return `${Number((bytes / 1024 ** power).toFixed(1))} ${'KMG'.charAt(power - 1)}iB`;
}

export function number(value: number): string {
  return value.toLocaleString('en');
}

export function count(value: number, noun: string): string {
  return `${number(value)} ${noun}${value === 1 ? '' : 's'}`;
}

export function firstLine(text = ''): string {
  return text.trim().split('\n', 1)[0] ?? '';
}

/** The items of a list that was typed with commas or line breaks. */
export function listIn(text: string): string[] {
  return text.split(/[,\n]/).flatMap((item) => item.trim() || []);
}

export function json(value: unknown): string {
  return JSON.stringify(value, null, 2);
}

/** With the day, unless that is today. */
export function clockTime(time: string): string {
  const date = new Date(time);
  const clock = date.toTimeString().slice(0, 8);
  if (date.toDateString() === new Date().toDateString()) return clock;
  return `${date.toLocaleDateString('en', { month: 'short', day: 'numeric' })}, ${clock}`;
}
