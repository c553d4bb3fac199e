import { randomBytes } from 'node:crypto';

const TIME_DIGITS = 9;
const PROCESS_MARK = randomBytes(3).toString('hex');
let lastTime = 0;
let prefix = '';
let sequence = 0;

/** The lower bound of the ids made at this time. */
export function idAt(time: number): string {
  return Math.max(0, Math.floor(time)).toString(36).padStart(TIME_DIGITS, '0');
}

/** When an id was made. */
export function timeOf(id: string): string {
  return new Date(parseInt(id.slice(0, TIME_DIGITS), 36)).toISOString();
}

/** Unique across servers, and rising within one even where the clock is set back. */
export function newEntryId(now = Date.now()): string {
  if (now > lastTime) {
    lastTime = now;
    prefix = idAt(now) + PROCESS_MARK;
    sequence = 0;
  }
  return prefix + (sequence++).toString(36).padStart(5, '0');
}
