import type * as ExactJson from '../common/exact-json';

/**
 * `parseExactJson`, loaded only for a text that needs it. On Node 20 it sets a flag of V8, after
 * which Node compiles its own modules anew instead of using their cached code.
 */
export function parseJson(text: string): unknown {
  const value: unknown = JSON.parse(text);
  if (!holdsLargeNumber(value)) return value;
  // eslint-disable-next-line @typescript-eslint/no-require-imports -- its callers cannot wait
  return (require('../common/exact-json') as typeof ExactJson).parseExactJson(text);
}

function holdsLargeNumber(value: unknown): boolean {
  if (typeof value === 'number') return Math.abs(value) > Number.MAX_SAFE_INTEGER;
  return typeof value === 'object' && value !== null && Object.values(value).some(holdsLargeNumber);
}
