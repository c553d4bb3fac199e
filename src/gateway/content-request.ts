import {
  type CompleteRequestParams,
  type CompleteResult,
  ProtocolError,
  ProtocolErrorCode,
  ResourceNotFoundError,
  type Result,
  UriTemplate,
} from '@modelcontextprotocol/server';
import type { Caller } from '../access/caller';
import type { CatalogueContent, CatalogueService } from './catalogue.service';
import { namesAllOf, namesExpansion } from './template-rights';
import { shapeOf } from './uri-template';

/** A read, a get or a completion, with the parameters that its provider is given. */
export type ContentRequest =
  | { method: 'resources/read'; params: { uri: string } }
  | { method: 'prompts/get'; params: { name: string; arguments: Record<string, string> } }
  | { method: 'completion/complete'; params: Omit<CompleteRequestParams, '_meta'> };

/** What a request is about. */
export interface Target {
  find(catalogue: CatalogueService, caller: Caller): CatalogueContent | undefined;
  notFound(): ProtocolError;
  /** Takes out of the provider's answer what the caller may not know of. */
  narrow?(
    result: Result,
    catalogue: CatalogueService,
    content: CatalogueContent,
    caller: Caller,
  ): Result;
}

export function targetOf({ method, params }: ContentRequest): Target {
  if (method === 'prompts/get') return prompt(params.name);
  if (method === 'resources/read') {
    return {
      find: (catalogue, caller) => catalogue.readerFor(caller, params.uri),
      notFound: () => new ResourceNotFoundError(params.uri),
    };
  }
  const { ref } = params;
  if (ref.type === 'ref/prompt') return prompt(ref.name);
  return {
    find: (catalogue, caller) =>
      catalogue.findFor(caller, 'resourceTemplates', shapeOf(ref.uri)) ??
      catalogue.findFor(caller, 'resources', ref.uri),
    notFound: () => new ResourceNotFoundError(ref.uri, `Unknown resource template: ${ref.uri}`),
    narrow: readableCompletions(ref.uri, params),
  };
}

function prompt(name: string): Target {
  return {
    find: (catalogue, caller) => catalogue.findFor(caller, 'prompts', name),
    notFound: () => new ProtocolError(ProtocolErrorCode.InvalidParams, `Unknown prompt: ${name}`),
  };
}

/** A suggestion names a resource, so a caller gets only those that lead to one that it may read. */
function readableCompletions(
  uri: string,
  { argument, context }: Omit<CompleteRequestParams, '_meta'>,
): Target['narrow'] {
  return (result, catalogue, content, caller) => {
    const shape = shapeOf(uri);
    // As declared: a client that renamed the variables would otherwise choose what is checked.
    const templates = (content.declared.resourceTemplates ?? [])
      .map(({ uriTemplate }) => uriTemplate)
      .filter((template) => shapeOf(template) === shape);
    const mayReadAll = (patterns: readonly string[]): boolean =>
      namesAllOf(patterns, templates.length > 0 ? shape : '{}');
    if (catalogue.offers(content, shape, caller, mayReadAll)) return result;
    const completed = templates.filter((template) =>
      new UriTemplate(template).variableNames.includes(argument.name),
    );
    const values = (result as CompleteResult).completion.values.filter((value) => {
      const known = { ...context?.arguments, [argument.name]: value };
      return completed.some((template) =>
        catalogue.offers(content, template, caller, (patterns) =>
          namesExpansion(patterns, template, known),
        ),
      );
    });
    return { ...result, completion: { values } };
  };
}
