import { MINUTE_MS } from '../../common/durations';

/** An ISO time as this machine's clock shows it, to the second. */
export function localTime(iso: string | null): string {
  const time = new Date(iso ?? NaN);
  if (Number.isNaN(time.getTime())) return '-';
  const shifted = new Date(time.getTime() - time.getTimezoneOffset() * MINUTE_MS);
  return shifted.toISOString().slice(0, 19).replace('T', ' ');
}
