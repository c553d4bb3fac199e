import { isDeepStrictEqual } from 'node:util';
import type { Listings } from '../../../sandbox/workers/listings';
import type { Declaration } from '../../../storage/uploads/stored-upload';

const MAX_NAMED = 10;
const MAX_NAME_LENGTH = 128;
const KINDS = [
  { list: 'tools', noun: 'tool', key: 'name' },
  { list: 'prompts', noun: 'prompt', key: 'name' },
  { list: 'resourceTemplates', noun: 'resource template', key: 'uriTemplate' },
  { list: 'resources', noun: 'resource', key: 'uri' },
] as const;
/** These follow a resource's content, which is not pinned. */
const VOLATILE = ['size', 'annotations', '_meta'];

type Declared = Omit<Declaration, 'pins'>;
type Item = Record<string, unknown>;

export interface Change {
  readonly verb: 'changed' | 'added' | 'removed';
  readonly noun: (typeof KINDS)[number]['noun'];
  readonly name: string;
  readonly fields?: readonly string[];
}

export function listingsOf(declared: Declared): Listings {
  const { tools, prompts = [], resources = [], resourceTemplates = [] } = declared;
  return {
    tools: [...tools],
    prompts: [...prompts],
    resources: [...resources],
    resourceTemplates: [...resourceTemplates],
  };
}

/** Reordering a list or an object's keys does not count as a change. */
export function changesBetween(pinned: Declared, current: Declared): Change[] {
  return KINDS.flatMap(({ list, noun, key }) => {
    const byName = (declared: Declared): Map<string, Item> => {
      const items = JSON.parse(JSON.stringify(declared[list] ?? [])) as Item[];
      return new Map(items.map((item) => [String(item[key]), item]));
    };
    const [before, after] = [byName(pinned), byName(current)];
    return [...new Set([...before.keys(), ...after.keys()])].flatMap((name): Change[] => {
      const [was, is] = [before.get(name), after.get(name)];
      if (!was || !is) return [{ verb: is ? 'added' : 'removed', noun, name }];
      const fields = Object.keys({ ...was, ...is })
        .filter((field) => !isDeepStrictEqual(was[field], is[field]))
        .filter((field) => list !== 'resources' || !VOLATILE.includes(field));
      return fields.length > 0 ? [{ verb: 'changed', noun, name, fields }] : [];
    });
  });
}

/** Such as `changed the tool "search" (description), and added the prompt "intro"`. */
export function describeChanges(changes: readonly Change[]): string {
  const named = changes.slice(0, MAX_NAMED).map(({ verb, noun, name, fields }) => {
    const where = fields ? ` (${fields.join(', ')})` : '';
    return `${verb} the ${noun} ${JSON.stringify(name.slice(0, MAX_NAME_LENGTH))}${where}`;
  });
  const rest =
    changes.length > MAX_NAMED ? [`made ${changes.length - MAX_NAMED} more changes`] : [];
  return new Intl.ListFormat('en').format([...named, ...rest]);
}
