import { isObject } from '../../common/is-object';
import type { Instance } from '../../sandbox/program';
import type { Listings } from '../../sandbox/workers/listings';
import type { Declaration } from '../../storage/uploads/stored-upload';

/** An item with no name is left for the checks to refuse. */
export function addPrefix(listings: Listings, prefix = ''): Listings {
  const renamed = (item: unknown): unknown =>
    isObject(item) && typeof item.name === 'string' ? { ...item, name: prefix + item.name } : item;
  return {
    ...listings,
    tools: listings.tools.map(renamed),
    prompts: listings.prompts.map(renamed),
  };
}

export function removePrefix(declaration: Declaration, prefix?: string): Declaration {
  if (!prefix) return declaration;
  const renamed = <Item extends { name: string }>(item: Item): Item => ({
    ...item,
    name: item.name.slice(prefix.length),
  });
  const { tools, prompts } = declaration;
  return {
    ...declaration,
    tools: tools.map(renamed),
    ...(prompts && { prompts: prompts.map(renamed) }),
  };
}

/** An instance that takes the published names. */
export function withPrefix(instance: Instance, prefix?: string): Instance {
  if (!prefix) return instance;
  const own = (name: unknown): string => String(name).slice(prefix.length);
  const ownParams = (params: { name?: unknown; ref?: unknown }): object => {
    const { name, ref } = params;
    if (name !== undefined) return { ...params, name: own(name) };
    const isPrompt = isObject(ref) && ref.type === 'ref/prompt';
    return isPrompt ? { ...params, ref: { ...ref, name: own(ref.name) } } : params;
  };
  return {
    call: (tool, args, context) => instance.call(own(tool), args, context),
    request: (method, params, context) =>
      instance.request(method, method === 'resources/read' ? params : ownParams(params), context),
    retire: () => instance.retire(),
    warnings: () => instance.warnings?.() ?? [],
  };
}
