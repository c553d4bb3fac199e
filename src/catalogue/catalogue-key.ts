import type { Prompt, Resource, ResourceTemplateType, Tool } from '@modelcontextprotocol/server';
import { shapeOf } from './uri-template';

export interface Definitions {
  tools: Tool;
  prompts: Prompt;
  resources: Resource;
  resourceTemplates: ResourceTemplateType;
}

export type Kind = keyof Definitions;
export type Declared = { readonly [K in Kind]?: readonly Definitions[K][] };

/** A name, URI or template, which only one provider can hold. */
export interface CatalogueKey {
  readonly kind: Kind;
  /** Unique within its kind. */
  readonly key: string;
  /** For a message: `The tool name "add"`. */
  readonly label: string;
}

const KEYS: { [K in Kind]: (definition: Definitions[K]) => Omit<CatalogueKey, 'kind'> } = {
  tools: ({ name }) => ({ key: name, label: `The tool name "${name}"` }),
  prompts: ({ name }) => ({ key: name, label: `The prompt name "${name}"` }),
  resources: ({ uri }) => ({ key: uri, label: `The resource URI "${uri}"` }),
  resourceTemplates: ({ uriTemplate }) => ({
    key: shapeOf(uriTemplate),
    label: `The resource template "${uriTemplate}"`,
  }),
};

const KINDS = Object.keys(KEYS) as Kind[];

export function keyOf<K extends Kind>(kind: K, definition: Definitions[K]): CatalogueKey {
  return { kind, ...KEYS[kind](definition) };
}

export function keysOf(declared: Declared): CatalogueKey[] {
  return KINDS.flatMap((kind) => (declared[kind] ?? []).map((item) => keyOf(kind, item)));
}
