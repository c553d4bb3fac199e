import { isObject } from '../../common/is-object';
import { mapSubschemas, mapValues, type Schema } from './json-schema';

const KEYWORD = 'x-mcp-header';
const HTTP_TOKEN = /^[\w!#$%&'*+.^`|~-]+$/;
const HEADER_TYPES: readonly unknown[] = ['string', 'integer', 'boolean'];

/** Drops each `x-mcp-header` that breaks the protocol's rules, for which clients hide the tool. */
export function withValidHeaders(root: Schema): { schema: Schema; dropped: unknown[] } {
  const taken = new Set<string>();
  const dropped: unknown[] = [];

  // A header's parameter must be reached from the root through `properties` alone.
  const visit = (given: Schema, reachable: boolean): Schema => {
    const { [KEYWORD]: header, properties, ...rest } = given;
    const schema = { ...given, ...mapSubschemas(rest, (each) => visit(each, false)) };
    if (isObject(properties)) {
      schema.properties = mapValues(properties, (each) =>
        isObject(each) ? visit(each, reachable) : each,
      );
    }
    if (header === undefined) return schema;
    const name = typeof header === 'string' && HTTP_TOKEN.test(header) && header.toLowerCase();
    if (name && !taken.has(name) && reachable && HEADER_TYPES.includes(schema.type)) {
      taken.add(name);
    } else {
      dropped.push(header);
      delete schema[KEYWORD];
    }
    return schema;
  };

  return { schema: visit(root, true), dropped };
}
