import {
  type CompleteRequestParams,
  ProtocolError,
  ProtocolErrorCode,
  ResourceNotFoundError,
} from '@modelcontextprotocol/server';
import type { Caller } from '../access/caller';
import type { CatalogueContent, CatalogueService } from './catalogue.service';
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
  };
}

function prompt(name: string): Target {
  return {
    find: (catalogue, caller) => catalogue.findFor(caller, 'prompts', name),
    notFound: () => new ProtocolError(ProtocolErrorCode.InvalidParams, `Unknown prompt: ${name}`),
  };
}
