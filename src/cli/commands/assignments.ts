import { attempt } from '../../common/attempt';
import { parseVerbatimJson } from '../../common/exact-json';
import { UsageError } from '../errors';

export interface Assignment {
  readonly name: string;
  readonly text: string;
  /** Written `name:=json`. */
  readonly isJson: boolean;
}

export function parseAssignment(word: string): Assignment {
  const [, name, colon, text = ''] = /^([^=]+?)(:?)=(.*)$/s.exec(word) ?? [];
  if (name === undefined)
    throw new UsageError(`Expected name=value, but found ${JSON.stringify(word)}.`);
  return { name, text, isJson: colon === ':' };
}

/** With every number kept as it is written. Undefined where the text is not JSON. */
export function jsonIn(text: string): unknown {
  // Exact parsing looks for long numbers inside a list or an object.
  const values = attempt(() => parseVerbatimJson(`[${text}]`) as unknown[]);
  return values?.length === 1 ? values[0] : undefined;
}

export function requireJson({ name, text }: Pick<Assignment, 'name' | 'text'>): unknown {
  const value = jsonIn(text);
  if (value === undefined) throw new UsageError(`${name} must be JSON, but is: ${text}`);
  return value;
}
