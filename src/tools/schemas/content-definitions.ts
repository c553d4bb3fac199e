import { PromptSchema, ResourceSchema, ResourceTemplateSchema } from '@modelcontextprotocol/core';
import { UriTemplate } from '@modelcontextprotocol/server';
import type { z } from 'zod';
import { isObject } from '../../common/is-object';
import { LoadError } from '../../sandbox/sandbox.errors';
import type { Listings } from '../../sandbox/workers/listings';
import type { Declaration } from '../../storage/uploads/stored-upload';

const MAX_KEY_LENGTH = 2048;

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

function definitions<Key extends string, Definition extends Record<Key, string>>(
  kind: string,
  key: Key,
  schema: z.ZodType<Definition>,
  listed: readonly unknown[],
): Definition[] {
  const seen = new Set<string>();
  return listed.map((item) => {
    const label = `The ${kind} ${JSON.stringify(isObject(item) ? item[key] : item)}`;
    const definition = parseDefinition(label, schema, item, key, MAX_KEY_LENGTH);
    if (seen.has(definition[key])) throw new LoadError(`${label} is declared twice.`);
    seen.add(definition[key]);
    return definition;
  });
}

/** Checks a definition against its schema, and the name or URI by which it is known. */
export function parseDefinition<Key extends string, Definition extends Record<Key, string>>(
  label: string,
  schema: z.ZodType<Definition>,
  item: unknown,
  key: Key,
  maxLength: number,
): Definition {
  const parsed = schema.safeParse(item);
  if (!parsed.success) {
    const problems = parsed.error.issues.map(
      ({ path, message }) => `${path.join('.')}: ${message}`,
    );
    throw new LoadError(`${label} is not declared properly: ${problems.join('; ')}.`);
  }
  const value = parsed.data[key];
  if (value.trim() && value.length <= maxLength && !/\p{Cc}/u.test(value)) return parsed.data;
  throw new LoadError(`${label} needs a ${key} of 1 to ${maxLength} printable characters.`);
}

function assertParses(template: string): void {
  try {
    new UriTemplate(template);
  } catch (error) {
    const problem = (error as Error).message;
    throw new LoadError(`The resource template "${template}" is not valid: ${problem}.`);
  }
}
