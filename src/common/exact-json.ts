import { attempt } from './attempt';
import { isObject } from './is-object';
import { isRawJSON, rawJSON, type RawNumber } from './raw-json';

/** Where a number may start: sixteen digits, which a double can round, or an exponent of three. */
const LONG_NUMBER = /[:,[]\s*-?(?:\d{16}|\d[\d.]*[eE]\+?\d{3})/;

function keepDigits(_key: string, value: unknown, context?: { source?: string }): unknown {
  if (typeof value !== 'number' || Number.isSafeInteger(value)) return value;
  const source = context?.source ?? '';
  // An overflow to Infinity would be written back as null.
  return /^-?\d+$/.test(source) || !Number.isFinite(value) ? rawJSON(source) : value;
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

/** Where a number with a fraction or an exponent may stand. A match inside a string only costs time. */
const FLOAT = /[:,[]\s*(-?\d+[.eE][\d.eE+-]*)/g;

function respellsFloat(text: string): boolean {
  FLOAT.lastIndex = 0;
  for (let match; (match = FLOAT.exec(text));) {
    if (String(Number(match[1])) !== match[1]) return true;
  }
  return false;
}

function keepSpelling(_key: string, value: unknown, context?: { source?: string }): unknown {
  if (typeof value !== 'number' || context?.source === undefined) return value;
  return String(value) === context.source ? value : rawJSON(context.source);
}

/**
 * For a tool's own values: `1.0` and `19.90` become opaque too, and so are written back as they came.
 * To Python, `1.0` is a float and `1` is not, and a `Decimal` counts every digit.
 */
export function parseVerbatimJson(text: string): unknown {
  return respellsFloat(text) ? JSON.parse(text, keepSpelling) : parseExactJson(text);
}

const TOOL_VALUES = [
  ['params', 'arguments'],
  ['result', 'structuredContent'],
] as const;

/** A JSON-RPC message, or a batch. A tool's values are verbatim, and the protocol's own are numbers. */
export function parseRpcJson(text: string): unknown {
  const parsed = parseExactJson(text);
  if (!respellsFloat(text)) return parsed;
  let verbatim: unknown[] | undefined;
  for (const [index, message] of [parsed].flat().entries()) {
    for (const [part, member] of TOOL_VALUES) {
      const holder = memberOf(message, part);
      if (!isObject(holder) || typeof holder[member] !== 'object') continue;
      verbatim ??= [JSON.parse(text, keepSpelling)].flat();
      holder[member] = memberOf(memberOf(verbatim[index], part), member);
    }
  }
  return parsed;
}

function memberOf(value: unknown, name: string): unknown {
  return isObject(value) ? value[name] : undefined;
}

/** For code that computes with the numbers. Only those that a double cannot hold stay opaque. */
export function withPlainNumbers<Value>(value: Value): Value {
  return holdsExactNumber(value) ? (parseExactJson(JSON.stringify(value)) as Value) : value;
}

export function isExactNumber(value: unknown): value is RawNumber {
  return isRawJSON(value);
}

/** Whether the value holds, at any depth, an opaque number. */
export function holdsExactNumber(value: unknown): boolean {
  if (typeof value !== 'object' || value === null) return false;
  return isRawJSON(value) || Object.values(value).some(holdsExactNumber);
}

/** Whether arrays and objects nest more than `limit` deep; a scalar has depth 0. */
export function nestsDeeperThan(value: unknown, limit: number): boolean {
  if (typeof value !== 'object' || value === null) return false;
  if (limit === 0) return !isRawJSON(value);
  return Object.values(value).some((item) => nestsDeeperThan(item, limit - 1));
}
