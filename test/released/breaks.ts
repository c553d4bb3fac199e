import type { Route } from './openapi';
import { same, type Schema } from './schema';
import type { PythonName, Surface } from './surface';

type Compare<T> = (old: T, now: T, at: string) => string[];

const show = JSON.stringify;
const when = (broken: unknown, message: string) => (broken ? [message] : []);

/** Says what would break a program that was written against `old`. Additions break nothing. */
export function breaks(old: Partial<Surface>, now: Partial<Surface>): string[] {
  return [
    ...each(route)(old.routes, now.routes, 'route'),
    ...each(contained)(old.mcpPort, now.mcpPort, 'MCP port'),
    ...each(tool)(old.tools, now.tools, 'tool'),
    ...each(contained)(old.toolLists, now.toolLists, 'tool list'),
    ...each(input)(old.commands, now.commands, 'command'),
    ...each(contained)(old.settings, now.settings, 'setting'),
    ...each(pythonName)(old.python, now.python, 'Python'),
  ];
}

function each<T>(compare: Compare<T>): Compare<Record<string, T> | undefined> {
  return (old = {}, now = {}, at) =>
    Object.entries(old).flatMap(([name, value]) =>
      Object.hasOwn(now, name)
        ? compare(value, now[name], `${at} > ${name}`)
        : [`${at} > ${name} is gone`],
    );
}

function contained(old: any, now: any, at: string): string[] {
  if (Array.isArray(old))
    return old.flatMap((value) => when(!now.includes(value), `${at} has lost ${show(value)}`));
  if (typeof old === 'object') return each(contained)(old, now, at);
  return when(old !== now, `${at} was ${show(old)} and is ${show(now)}`);
}

function route(old: Route, now: Route, at: string) {
  return [
    ...now.needs.flatMap((need) => when(!old.needs.includes(need), `${at} needs ${show(need)}`)),
    ...input(old.parameters, now.parameters, at),
    ...when(now.bodyRequired && !old.bodyRequired, `${at} > body has become required`),
    ...each(input)(old.body, now.body, `${at} > body`),
    ...each(each(output))(old.responses, now.responses, `${at} > response`),
  ];
}

function tool(old: Surface['tools'][string], now: typeof old, at: string) {
  return [
    ...input(old.input, now.input, `${at} > input`),
    ...output(old.output, now.output, `${at} > output`),
    ...contained(old.annotations, now.annotations, `${at} > annotations`),
  ];
}

const alternativesOf = ({ default: fallback, ...schema }: Schema): Schema[] =>
  schema.anyOf ?? [schema];

/** Whether the type of `wide` includes that of `narrow`. */
const includes = (wide: Schema, narrow: Schema) =>
  !wide.type || wide.type === narrow.type || (wide.type === 'number' && narrow.type === 'integer');

/** Of several alternatives of one type, the closest is the counterpart. */
const fewest = (candidates: string[][]) => candidates.sort((a, b) => a.length - b.length)[0];

/** An enum may be spelt as several alternatives, so its values are looked for in all of them. */
function lostValues(old: Schema, candidates: Schema[], at: string) {
  if (!old.enum || candidates.some((now) => !now.enum)) return [];
  return contained(
    old.enum,
    candidates.flatMap((now) => now.enum),
    at,
  );
}

/** All that was accepted must still be accepted, and mean the same. */
function input(old: Schema, now: Schema, at: string): string[] {
  const changedDefault = 'default' in old && !same(old.default, now.default);
  return [
    ...when(
      changedDefault,
      `${at} had the default ${show(old.default)} and has ${show(now.default)}`,
    ),
    ...alternativesOf(old).flatMap((was) => {
      const candidates = alternativesOf(now).filter((is) => includes(is, was));
      if (candidates.length === 0) return [`${at} has lost the type ${was.type ?? 'any'}`];
      return [
        ...lostValues(was, candidates, at),
        ...fewest(candidates.map((is) => (is.type ? narrowings(was, is, at) : []))),
      ];
    }),
  ];
}

function narrowings(old: Schema, now: Schema, at: string) {
  const { type, properties, required = [], items, additionalProperties, ...limits } = now;
  const { additionalProperties: oldExtras = {} } = old;
  return [
    ...Object.entries(limits).flatMap(([keyword, value]) =>
      when(isTighter(old, keyword, value), `${at} is narrowed by ${keyword} ${show(value)}`),
    ),
    ...required.flatMap((name) =>
      when(!old.required?.includes(name), `${at} > ${name} has become required`),
    ),
    ...each(input)(old.properties, properties, at),
    ...(items ? input(old.items ?? {}, items, `${at} > items`) : []),
    ...when(oldExtras && additionalProperties === false, `${at} refuses further fields`),
    ...(oldExtras && additionalProperties
      ? input(oldExtras, additionalProperties, `${at} > *`)
      : []),
  ];
}

function isTighter(old: Schema, keyword: string, value: any) {
  const lowest = Math.max(old.minimum ?? -Infinity, old.exclusiveMinimum ?? -Infinity);
  const highest = Math.min(old.maximum ?? Infinity, old.exclusiveMaximum ?? Infinity);
  if (same(old[keyword], value)) return false;
  if (keyword === 'enum') return !old.enum;
  if (keyword === 'minimum') return value > lowest;
  if (keyword === 'maximum') return value < highest;
  if (keyword === 'exclusiveMinimum') return value >= lowest;
  if (keyword === 'exclusiveMaximum') return value <= highest;
  if (keyword.startsWith('min')) return value > (old[keyword] ?? 0);
  if (keyword.startsWith('max')) return value < (old[keyword] ?? Infinity);
  // Whether another pattern or format accepts as much cannot be worked out.
  return true;
}

/** All that a reader could count on must still be there, with the types that it had. */
function output(old: Schema, now: Schema, at: string): string[] {
  const [before, after] = [alternativesOf(old), alternativesOf(now)];
  if (!before[0].type) return [];
  const gained = after.filter((is) => !before.some((was) => includes(was, is)));
  if (gained.length > 0) return gained.map(({ type = 'any' }) => `${at} may have the type ${type}`);
  return before.flatMap((was) => {
    const candidates = after.filter((is) => includes(was, is));
    if (candidates.length === 0) return [`${at} has lost the type ${was.type}`];
    return [
      ...lostValues(was, candidates, at),
      ...fewest(candidates.map((is) => lostFields(was, is, at))),
      ...(was.required ?? [])
        .filter((name) =>
          before.every((other) => other.type !== 'object' || other.required?.includes(name)),
        )
        .filter((name) => candidates.some((is) => is.properties?.[name]))
        .filter((name) => candidates.some((is) => !is.required?.includes(name)))
        .map((name) => `${at} > ${name} is not always there`),
    ];
  });
}

function lostFields(old: Schema, now: Schema, at: string) {
  return [
    ...each(output)(old.properties, now.properties, at),
    ...output(old.items ?? {}, now.items ?? {}, `${at} > items`),
    ...output(old.additionalProperties || {}, now.additionalProperties || {}, `${at} > *`),
  ];
}

function pythonName(old: PythonName, now: PythonName, at: string) {
  const after = now.parameters ?? [];
  const pairs = (old.parameters ?? []).map((was, index) => ({
    was,
    is: after.find((is, place) => {
      if (was.kind.startsWith('VAR_')) return is.kind === was.kind;
      const keepsPlace = is.kind.startsWith('POSITIONAL') && place === index;
      const keepsName = /^(POSITIONAL_OR_)?KEYWORD/.test(is.kind) && is.name === was.name;
      return (
        (keepsPlace || was.kind === 'KEYWORD_ONLY') && (keepsName || was.kind === 'POSITIONAL_ONLY')
      );
    }),
  }));
  return [
    ...contained(old.kind, now.kind, at),
    ...pairs.flatMap(({ was, is }) => {
      if (!is) return [`${at} > ${was.name} cannot be passed as before`];
      const changed = was.default !== undefined && was.default !== is.default;
      return when(
        changed,
        `${at} > ${was.name} had the default ${was.default} and has ${is.default}`,
      );
    }),
    ...after
      .filter((is) => is.default === undefined && !is.kind.startsWith('VAR_'))
      .filter((is) => !pairs.some((pair) => pair.is === is))
      .map(({ name }) => `${at} > ${name} has become required`),
  ];
}
