import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import { attempt } from './attempt';

interface SourceAwareJson {
  rawJSON(text: string): object;
  isRawJSON(value: unknown): boolean;
}

function sourceAwareJson(): SourceAwareJson {
  if ('rawJSON' in JSON) return JSON as unknown as SourceAwareJson;
  // Node 20 has the feature behind a flag, and shows it only in contexts made after the flag is set.
  setFlagsFromString('--harmony-json-parse-with-source');
  return runInNewContext('JSON') as SourceAwareJson;
}

const json = sourceAwareJson();

/** Where a number may start: sixteen digits, which a double can round, or an exponent of three. */
const LONG_NUMBER = /[:,[]\s*-?(?:\d{16}|\d[\d.]*[eE]\+?\d{3})/;

function keepDigits(_key: string, value: unknown, context?: { source?: string }): unknown {
  if (typeof value !== 'number' || Number.isSafeInteger(value)) return value;
  const source = context?.source ?? '';
  // An overflow to Infinity would be written back as null.
  return /^-?\d+$/.test(source) || !Number.isFinite(value) ? json.rawJSON(source) : value;
}

/**
 * `JSON.parse`, except that a number too large for a double becomes an opaque value that
 * `JSON.stringify` writes back digit for digit. Python's integers have no such limit.
 */
export function parseExactJson(text: string): unknown {
  return LONG_NUMBER.test(text) ? JSON.parse(text, keepDigits) : JSON.parse(text);
}

/** The same, with undefined for text that is not JSON. */
export function tryExactJson(text: string): unknown {
  return attempt(() => parseExactJson(text));
}

export function isExactNumber(value: unknown): value is { readonly rawJSON: string } {
  return json.isRawJSON(value);
}

/** Whether the value holds, at any depth, one of the opaque numbers of `parseExactJson`. */
export function holdsExactNumber(value: unknown): boolean {
  if (typeof value !== 'object' || value === null) return false;
  return json.isRawJSON(value) || Object.values(value).some(holdsExactNumber);
}

/** Whether arrays and objects nest more than `limit` deep; a scalar has depth 0. */
export function nestsDeeperThan(value: unknown, limit: number): boolean {
  if (typeof value !== 'object' || value === null) return false;
  if (limit === 0) return !json.isRawJSON(value);
  return Object.values(value).some((item) => nestsDeeperThan(item, limit - 1));
}
