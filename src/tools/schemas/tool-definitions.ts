import {
  PromptSchema,
  ResourceSchema,
  ResourceTemplateSchema,
  ToolSchema,
} from '@modelcontextprotocol/core';
import { type Tool, UriTemplate } from '@modelcontextprotocol/server';
import { AjvJsonSchemaValidator } from '@modelcontextprotocol/server/validators/ajv';
import type { z } from 'zod';
import { isObject } from '../../common/is-object';
import { LoadError } from '../../sandbox/sandbox.errors';
import type { Listings } from '../../sandbox/workers/listings';
import type { Declaration } from '../../storage/uploads/stored-upload';
import { withValidHeaders } from './client-schema';
import { mapValues, type Schema } from './json-schema';
import { portableSchema } from './portable-schema';

const MAX_NAME_LENGTH = 128;
const MAX_KEY_LENGTH = 2048;
const PORTABLE_NAME_LENGTH = 64;
const PORTABLE_PARAMETER = /^[\w.-]{1,64}$/;
/** Where guest/box_library/server_patches.py puts the `parameters` of a tool's annotations. */
const MOVED_PARAMETERS = 'mcp-box/parameters';
const NEEDS_TASK =
  'declares that it must be called as a task. The Box calls it without one, which it may refuse; ' +
  'to give clients tasks, set "background" in its policy';

/** Turns what a guest listed, which is untrusted, into definitions that are safe to publish. */
export function toolDefinitions(listed: readonly unknown[]): Tool[] {
  const tools = definitions('tool', 'name', ToolSchema, listed.map(portableTool));
  tools.forEach(assertCompiles);
  return tools;
}

/** Warnings about what some clients will reject, or what is not published as it was declared. */
export function toolWarnings({ name, inputSchema, execution }: Tool): string[] {
  const names = Object.keys(inputSchema.properties ?? {})
    .filter((parameter) => !PORTABLE_PARAMETER.test(parameter))
    .map(
      (parameter) =>
        `has the parameter ${JSON.stringify(parameter)}. Claude's API refuses a whole tool list ` +
        'unless each parameter is named with 1 to 64 of A-Z, a-z, 0-9, "_", "-" and "."',
    );
  const headers = withValidHeaders(inputSchema).dropped.map(
    (header) =>
      `is published without the x-mcp-header ${JSON.stringify(header)}. It must be a header name ` +
      'that is used once, on a str, int or bool that is in no list or union',
  );
  const tasks = execution?.taskSupport === 'required' ? [NEEDS_TASK] : [];
  const warnings = [...names, ...headers, ...tasks].map(
    (warning) => `The tool "${name}" ${warning}.`,
  );
  return [...nameWarnings(name), ...warnings];
}

function nameWarnings(name: string): string[] {
  const warnings = [];
  if (name.length > PORTABLE_NAME_LENGTH) {
    warnings.push(`has ${name.length} characters; many clients stop at ${PORTABLE_NAME_LENGTH}`);
  }
  if (/[^\w.-]/.test(name)) {
    warnings.push('has characters besides A-Z, a-z, 0-9, "_", "-" and "."; many clients refuse it');
  }
  return warnings.map((warning) => `The tool name "${name}" ${warning}.`);
}

function portableTool(listed: unknown): object {
  const { annotations, inputSchema, outputSchema, _meta, ...rest } = isObject(listed) ? listed : {};
  const { [MOVED_PARAMETERS]: moved, ...meta } = isObject(_meta) ? _meta : {};
  const { parameters = moved, ...hints } = isObject(annotations) ? annotations : {};
  return {
    ...rest,
    inputSchema: isObject(inputSchema)
      ? describeParameters(portableSchema(inputSchema, 'input'), parameters)
      : inputSchema,
    ...(isObject(outputSchema) && { outputSchema: portableSchema(outputSchema, 'output') }),
    ...(Object.keys(meta).length > 0 && { _meta: meta }),
    ...(Object.keys(hints).length > 0 && { annotations: hints }),
  };
}

/** Merges `annotations={"parameters": {name: {"description": …}}}` into the input schema. */
function describeParameters(schema: Schema, parameters: unknown): Schema {
  if (!isObject(parameters) || !isObject(schema.properties)) return schema;
  const properties = mapValues(schema.properties, (property, name) => {
    const given = Object.hasOwn(parameters, name) ? parameters[name] : undefined;
    const description = isObject(given) ? given.description : given;
    return typeof description === 'string' && isObject(property)
      ? { ...property, description }
      : property;
  });
  return { ...schema, properties };
}

// Clients compile every output schema that they list, so a bad one would fail the whole list.
function assertCompiles({ name, outputSchema }: Tool): void {
  try {
    if (outputSchema) new AjvJsonSchemaValidator().getValidator(outputSchema as Schema);
  } catch (error) {
    const label = `The tool ${JSON.stringify(name)}`;
    throw new LoadError(`${label} has an output schema that is not valid: ${String(error)}`);
  }
}

type Content = Pick<Declaration, 'resources' | 'resourceTemplates' | 'prompts'>;

/** Like `toolDefinitions`, for all else that a guest listed. An empty list is left out. */
export function contentDefinitions(listed: Omit<Listings, 'tools'>): Content {
  const resources = definitions('resource', 'uri', ResourceSchema, listed.resources);
  const prompts = definitions('prompt', 'name', PromptSchema, listed.prompts);
  const resourceTemplates = definitions(
    'resource template',
    'uriTemplate',
    ResourceTemplateSchema,
    listed.resourceTemplates,
  );
  for (const { uriTemplate } of resourceTemplates) assertParses(uriTemplate);
  return {
    ...(resources.length > 0 && { resources }),
    ...(resourceTemplates.length > 0 && { resourceTemplates }),
    ...(prompts.length > 0 && { prompts }),
  };
}

/** Checks definitions against their schema, and the name or URI by which each is known. */
function definitions<Key extends string, Definition extends Record<Key, string>>(
  kind: string,
  key: Key,
  schema: z.ZodType<Definition>,
  listed: readonly unknown[],
): Definition[] {
  const maxLength = kind === 'tool' ? MAX_NAME_LENGTH : MAX_KEY_LENGTH;
  const seen = new Set<string>();
  return listed.map((item) => {
    const label = `The ${kind} ${JSON.stringify(isObject(item) ? item[key] : item)}`;
    const { data, error } = schema.safeParse(item);
    if (error) {
      const problems = error.issues.map(({ path, message }) => `${path.join('.')}: ${message}`);
      throw new LoadError(`${label} is not declared properly: ${problems.join('; ')}.`);
    }
    const value = data[key];
    if (!value.trim() || value.length > maxLength || /\p{Cc}/u.test(value)) {
      throw new LoadError(`${label} needs a ${key} of 1 to ${maxLength} printable characters.`);
    }
    const subject = kind === 'tool' ? `The tool name "${value}"` : label;
    if (seen.has(value)) throw new LoadError(`${subject} is declared twice.`);
    seen.add(value);
    return data;
  });
}

function assertParses(template: string): void {
  try {
    new UriTemplate(template);
  } catch (error) {
    const problem = (error as Error).message;
    throw new LoadError(`The resource template "${template}" is not valid: ${problem}.`);
  }
}
