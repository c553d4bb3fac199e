// What a form holds: a JSON value, parts of which may be half typed. `undefined` is a value that is not sent.
import { LosslessNumber } from 'lossless-json';
import { attempt } from '../../../common/attempt';
import { isJsonObject, type Json, parseJson, pathTo } from '../lib/exact-json';
import type { ObjectVariant, Scalar, Shape, Variant } from './shape';

/** Text that is parsed on sending: as a number, as JSON, or (`any`) as JSON if it is valid and else as a string. */
export class Typed {
  constructor(
    readonly text: string,
    readonly reading: 'number' | 'json' | 'any',
  ) {}
}

export interface Member {
  readonly key: string;
  readonly value: Draft;
  /** Its key is typed by the user, and may for a moment equal another. */
  readonly isAdded?: boolean;
}

export class Members {
  constructor(readonly all: readonly Member[] = []) {}

  get(key: string): Draft | undefined {
    return this.find(key)?.value;
  }

  with(key: string, value: Draft | undefined): Members {
    const old = this.find(key);
    if (value === undefined) return new Members(this.all.filter((each) => each !== old));
    if (!old) return new Members([...this.all, { key, value }]);
    return new Members(this.all.map((each) => (each === old ? { key, value } : each)));
  }

  private find(key: string): Member | undefined {
    return this.all.find((each) => each.key === key && !each.isAdded);
  }
}

export type Draft = null | boolean | string | Typed | Draft[] | Members;

export function draftOf(json: Json): Draft {
  if (json instanceof LosslessNumber) return new Typed(json.value, 'number');
  if (Array.isArray(json)) return json.map(draftOf);
  if (!isJsonObject(json)) return json;
  return new Members(Object.entries(json).map(([key, value]) => ({ key, value: draftOf(value) })));
}

/** For a schema's own values, such as a default. */
export function draftOfPlain(value: unknown): Draft {
  return draftOf(parseJson(JSON.stringify(value)));
}

const NUMBER = /^([+-]?)(?=\.?\d)(\d*)(\.\d*)?(e[+-]?\d+)?$/i;

/** People also write `+1`, `007`, `.5` and `5.`, which JSON does not have. */
function numberIn(text: string): LosslessNumber | undefined {
  const [found, sign, whole = '', fraction = '', exponent = ''] = NUMBER.exec(text.trim()) ?? [];
  if (!found) return undefined;
  const digits = (whole.replace(/^0+/, '') || '0') + (fraction === '.' ? '.0' : fraction);
  return new LosslessNumber((sign === '-' ? sign : '') + digits + exponent);
}

function read({ text, reading }: Typed): Json | undefined {
  if (reading === 'number') return numberIn(text);
  const json = attempt(() => parseJson(text));
  // Invalid JSON that starts with a bracket or a quote is more likely a typo than a string.
  return json === undefined && reading === 'any' && !/^\s*["[{]/.test(text) ? text : json;
}

export interface Reading {
  /** If there are problems, it holds the typed text and must not be sent. */
  readonly json: Json;
  readonly problems: readonly string[];
}

export function readDraft(root: Draft): Reading {
  const problems: string[] = [];
  const visit = (draft: Draft, path: string): Json => {
    if (Array.isArray(draft)) return draft.map((item, index) => visit(item, `${path}[${index}]`));
    if (draft instanceof Members) {
      const members = new Map<string, Json>();
      for (const { key, value } of draft.all) {
        if (members.has(key)) problems.push(`${pathTo(path, key)} is given twice.`);
        members.set(key, visit(value, pathTo(path, key)));
      }
      return Object.fromEntries(members);
    }
    if (!(draft instanceof Typed)) return draft;
    const json = read(draft);
    if (json !== undefined) return json;
    const expected = draft.reading === 'number' ? 'a number' : 'JSON, such as [1, 2] or "text"';
    problems.push(`${path} must be ${expected}, not ${JSON.stringify(draft.text)}.`);
    return draft.text;
  };
  return { json: visit(root, ''), problems };
}

export function isChoice(draft: Draft | undefined, choice: Scalar): boolean {
  if (!(draft instanceof Typed)) return draft === choice;
  return draft.reading === 'number' && draft.text === String(choice) && typeof choice === 'number';
}

/** Whether the variant's control can show the value. What is inside has controls of its own. */
function fits(draft: Draft, variant: Variant): boolean {
  switch (variant.kind) {
    case 'any':
      return true;
    case 'text':
      return typeof draft === 'string';
    case 'number':
      return draft instanceof Typed && draft.reading === 'number';
    case 'choice':
      return variant.choices.some(({ value }) => isChoice(draft, value));
    case 'list':
      return Array.isArray(draft) && (variant.length ?? draft.length) === draft.length;
    case 'object':
      return draft instanceof Members;
  }
}

/** Counts the members that a variant cannot show. Of a union's models, the one with the fewest is chosen. */
function misfitsIn(draft: Draft, variant: Variant): number {
  if (!(draft instanceof Members) || variant.kind !== 'object') return 0;
  const shapeAt = shapesIn(variant);
  return draft.all.filter(({ key, value }) => {
    const shape = shapeAt(key);
    return !shape || (value !== null && !shape.variants.some((each) => fits(value, each)));
  }).length;
}

function shapesIn({ properties, others }: ObjectVariant): (key: string) => Shape | undefined {
  const known = new Map(properties().map(({ name, shape }) => [name, shape]));
  return (key) => known.get(key) ?? others?.();
}

/** The variant that shows the value best, and of equally good ones the preferred. */
export function variantFor(draft: Draft, shape: Shape, preferred?: Variant): Variant | undefined {
  const fitting = [preferred ?? [], shape.variants].flat().filter((each) => fits(draft, each));
  const misfits = fitting.map((each) => misfitsIn(draft, each));
  return fitting[misfits.indexOf(Math.min(...misfits))];
}

/** A model may require itself. */
const MAX_FILLED_DEPTH = 5;

/** The value with which a variant's control starts. */
export function blankOf(variant: Variant, depth = 1): Draft {
  switch (variant.kind) {
    case 'text':
      return '';
    case 'number':
    case 'any':
      return new Typed('', variant.kind);
    case 'choice':
      return draftOfPlain(variant.choices[0]?.value);
    case 'list': {
      const length = depth < MAX_FILLED_DEPTH ? (variant.length ?? 0) : 0;
      return Array.from({ length }, (_, at) => blankOf(variant.itemAt(at).variants[0], depth + 1));
    }
    case 'object':
      return withRequired(new Members(), variant, depth);
  }
}

/** An empty string, list or model is a value too. A number or a choice is left for the user to give. */
function withRequired(members: Members, { properties }: ObjectVariant, depth: number): Members {
  return properties().reduce((filled, { name, required, shape }) => {
    const [first] = shape.variants;
    // The tag of a union's model must be sent, even if it has a default.
    const isTag = first.kind === 'choice' && first.choices.length === 1 && (required || depth > 0);
    const canBeEmpty =
      first.kind === 'text' ? !first.format : first.kind === 'list' || first.kind === 'object';
    const isDue = isTag || (required && canBeEmpty && !shape.files && depth < MAX_FILLED_DEPTH);
    if (!isDue || filled.get(name) !== undefined) return filled;
    return filled.with(name, blankOf(first, depth + 1));
  }, members);
}

/** The members under a new schema, without what that no longer has a place for. */
export function fitted(members: Members, variant: ObjectVariant, depth = 0): Members {
  const shapeAt = shapesIn(variant);
  const kept = members.all.flatMap((member) => {
    const shape = shapeAt(member.key);
    const value = shape && fittedValue(member.value, shape, depth + 1);
    return value === undefined ? [] : { ...member, value };
  });
  return withRequired(new Members(kept), variant, depth);
}

function fittedValue(draft: Draft, shape: Shape, depth: number): Draft | undefined {
  if (draft === null) return shape.nullable ? null : undefined;
  const variant = variantFor(draft, shape);
  if (variant?.kind === 'object') return fitted(draft as Members, variant, depth);
  if (variant?.kind !== 'list') return variant && draft;
  return (draft as Draft[])
    .map((item, index) => fittedValue(item, variant.itemAt(index), depth + 1))
    .filter((item) => item !== undefined);
}
