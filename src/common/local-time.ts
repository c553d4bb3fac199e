import { MINUTE_MS } from './durations';

/** `YYYY-MM-DD HH:MM:SS` in this machine's time zone, or `-` for what is not a time. */
export function localTime(when: Date | string | null): string {
  const time = new Date(when ?? NaN);
  if (Number.isNaN(time.getTime())) return '-';
  const shifted = new Date(time.getTime() - time.getTimezoneOffset() * MINUTE_MS);
  return shifted.toISOString().slice(0, 19).replace('T', ' ');
}
