import type { HostLookup } from '../../catalogue/catalogue-entry';
import { attempt } from '../../common/attempt';
import { isObject } from '../../common/is-object';
import { alternatives, type Schema } from '../../common/schema-reference';
import { ToolFailure } from '../../common/tool-error';
import { matchesWildcard } from '../../common/wildcard';
import type { Call } from '../call';

const HOST_ARGUMENT = /(^|[_-])host[_-]?(name)?s?$/i;
/** A longer string cannot be an alias, and would be slow to match against patterns. */
const MAX_HOST_LENGTH = 300;
/** Parsed, longer text could take much more memory than was reserved. */
const MAX_JSON_TEXT = 256 * 1024;

/**
 * The hosts that a call targets, with globs expanded as its tool will expand them. Throws
 * `ToolFailure` if they cannot be determined.
 *
 * An upload declares no host argument, so hosts are guessed from its argument names, and for a
 * runbook also from the values. A host that this misses is still checked at the runbook's inner
 * call.
 */
export function hostsOf(
  call: Pick<Call, 'target' | 'args' | 'hosts' | 'context'>,
  lookup: HostLookup | undefined,
): string[] {
  const { origin, hostArgument } = call.target?.entry ?? {};
  if (!origin) {
    const { hosts } = call;
    return hostArgument?.globs && lookup && hosts.length > 0
      ? lookup.select(hosts, call.context.mayUseHost)
      : hosts;
  }
  const aliases = new Set((origin.grants && lookup?.aliases()) || []);
  const args = asTheToolGetsThem(call.args, call.target?.definition?.inputSchema ?? {});
  const hosts = namedTexts(args).flatMap(([name, text]) => {
    if (!HOST_ARGUMENT.test(name.replace(/(?<=[a-z\d])(?=H)/g, '_')))
      return aliases.has(text) ? [text] : [];
    const words = text.split(/[\s,]+/).filter((word) => word && word.length <= MAX_HOST_LENGTH);
    return words.flatMap((word) => {
      const matched = /[*?]/.test(word) ? [...aliases].filter((a) => matchesWildcard(word, a)) : [];
      return matched.length > 0 ? matched : [word];
    });
  });
  return [...new Set(hosts)];
}

/** The arguments with defaults applied, and with lists or objects that were sent as JSON text decoded. */
function asTheToolGetsThem(args: Record<string, unknown>, root: Schema): Record<string, unknown> {
  const parameters = Object.entries(isObject(root.properties) ? root.properties : {});
  const read = parameters.map(([name, schema]) => {
    const given = Object.hasOwn(args, name) ? args[name] : isObject(schema) && schema.default;
    const isJsonText =
      typeof given === 'string' &&
      /^\s*[[{]/.test(given) &&
      alternatives(schema, root).some(({ type }) => type !== 'string' && type !== 'null');
    if (!isJsonText) return [name, given] as const;
    if (given.length > MAX_JSON_TEXT)
      throw new ToolFailure(`Send ${JSON.stringify(name)} as JSON, not as text that holds JSON.`);
    // Python also reads these two as numbers.
    const parse = (text: string): unknown => attempt((): unknown => JSON.parse(text));
    return [name, parse(given) ?? parse(given.replace(/NaN|Infinity/g, '0')) ?? given] as const;
  });
  return { ...args, ...Object.fromEntries(read) };
}

/** Every string at any depth, with the name of the nearest property that contains it. */
function namedTexts(args: Record<string, unknown>): [name: string, text: string][] {
  const found = Object.entries(args);
  // The loop also visits what it adds, so no depth can overflow the stack.
  for (const [name, value] of found) {
    if (Array.isArray(value)) for (const item of value) found.push([name, item]);
    else if (isObject(value)) for (const member of Object.entries(value)) found.push(member);
  }
  return found.filter((each): each is [string, string] => typeof each[1] === 'string');
}
