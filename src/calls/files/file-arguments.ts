import type { CatalogueTool } from '../../catalogue/catalogue-entry';
import { isExactNumber, tryExactJson } from '../../common/exact-json';
import { FILE_KEYWORD, fileIdIn } from '../../common/file-values';
import { isObject } from '../../common/is-object';
import { alternatives, type Schema } from '../../common/schema-reference';
import { isSentFile } from '../../files/call-files';
import type { Call } from '../call';

/** The default of `MCP_BOX_MAX_DEPTH`. A bound is needed because the call log also gets deeper arguments. */
const MAX_DEPTH = 100;
/** Enough for a list of links. Parsed, longer text could take much more memory than was reserved. */
const MAX_JSON_TEXT = 16 * 1024;
const HIDDEN = '[file]';

const mentions = new WeakMap<object, boolean>();

function mentionsFile(schema: Schema): boolean {
  let found = mentions.get(schema);
  if (found === undefined)
    mentions.set(schema, (found = JSON.stringify(schema).includes(FILE_KEYWORD)));
  return found;
}

/** The input schema of the tool that is called, if that takes a file anywhere. */
export function schemaWithFiles({ target }: Call): Schema | undefined {
  const schema = (target?.entry as Partial<CatalogueTool> | undefined)?.definition?.inputSchema;
  return schema && mentionsFile(schema) ? schema : undefined;
}

/** A copy of the arguments, with each value that the schema takes as a file replaced. */
export function replaceFiles(
  args: Record<string, unknown>,
  root: Schema,
  replace: (given: unknown) => unknown,
): Record<string, unknown> {
  const visit = (given: unknown, schemas: readonly unknown[], depth: number): unknown => {
    const choices = [...new Set(schemas.flatMap((schema) => alternatives(schema, root)))];
    const mayHoldFile = choices.some((choice) => root.$defs ?? mentionsFile(choice));
    if (!mayHoldFile || given === null || depth > MAX_DEPTH) return given;
    const isStrayText = typeof given === 'string' && !choices.some(({ type }) => type === 'string');
    const value = isStrayText ? decoded(given) : given;
    if (Array.isArray(value)) {
      const itemsAt = (index: number): unknown[] =>
        choices.map(({ prefixItems, items }) => (prefixItems as unknown[])?.[index] ?? items);
      return value.map((item, index) => visit(item, itemsAt(index), depth + 1));
    }
    const isFile = choices.some((choice) => choice[FILE_KEYWORD] === true);
    // Text in place of a list of files is likely to hold their content.
    const holdsFiles = isStrayText && typeof value === 'string' && choices.some(mentionsFile);
    if (isFile || holdsFiles) return replace(value);
    if (!isObject(value) || isExactNumber(value)) return given;
    const membersAt = (key: string): unknown[] =>
      choices.map(({ properties, additionalProperties }) =>
        isObject(properties) && Object.hasOwn(properties, key)
          ? properties[key]
          : additionalProperties,
      );
    return Object.fromEntries(
      Object.entries(value).map(([key, member]) => [key, visit(member, membersAt(key), depth + 1)]),
    );
  };
  return visit(args, [root], 0) as Record<string, unknown>;
}

/** Models often send a list or an object as JSON text, which the guest would decode. */
function decoded(text: string): unknown {
  return (text.length <= MAX_JSON_TEXT && /^\s*[[{]/.test(text) && tryExactJson(text)) || text;
}

/** The URI of the stored file that an argument names, where it does not hold the content itself. */
export function uriIn(given: unknown): string | undefined {
  const uri = isObject(given) ? given.uri : given;
  return isSentFile(uri) || fileIdIn(uri) ? (uri as string) : undefined;
}

/** The arguments for the call log, with only the name and type of each file. */
export function argumentsWithoutFiles(call: Call): Record<string, unknown> {
  const schema = schemaWithFiles(call);
  if (!schema) return call.args;
  return replaceFiles(call.args, schema, (given) => {
    if (!isObject(given)) return HIDDEN;
    const { name, mimeType, size } = given;
    return { name, mimeType, size, content: HIDDEN };
  });
}
