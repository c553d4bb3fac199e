// JSON whose numbers stay as they were written. `JSON.parse` would round them, and drop the zeros at their ends.
import { LosslessNumber, parse, stringify } from 'lossless-json';
import { isObject } from '../../../common/is-object';

export type Json = null | boolean | string | LosslessNumber | Json[] | JsonObject;
export type JsonObject = { [key: string]: Json };

export function parseJson(text: string): Json {
  return parse(text) as Json;
}

export function formatJson(value: Json): string {
  return stringify(value, undefined, 2) as string;
}

export function isJsonObject(value: Json | undefined): value is JsonObject {
  return isObject(value) && !(value instanceof LosslessNumber);
}

export function memberOf(value: Json | undefined, key: string): Json | undefined {
  return isJsonObject(value) ? value[key] : undefined;
}

/** An unusual key is quoted, so that it cannot pass for the path of another value. */
export function pathTo(parent: string, key: string): string {
  if (/^[\w-]+$/.test(key)) return parent ? `${parent}.${key}` : key;
  return parent ? `${parent}[${JSON.stringify(key)}]` : JSON.stringify(key);
}
