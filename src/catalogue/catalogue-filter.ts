import type { CatalogueFilter } from '../access/caller';
import { definitions } from '../config/definitions';
import * as parse from '../config/parsers';

/** A list where a query repeats it. */
type Option = boolean | string | string[];

export interface FilterOptions {
  readonly compact?: Option;
  readonly toolsets?: Option;
}

/**
 * Parses a URL's query or the flags of `stdio`. Returns undefined if they set no filter, and throws
 * if invalid.
 */
export function filterOf({ compact, toolsets }: FilterOptions): CatalogueFilter | undefined {
  if (compact === undefined && toolsets === undefined) return undefined;
  const read = <T>(
    name: string,
    value: Option | undefined,
    parser: (text: string) => T,
  ): T | undefined => {
    try {
      return value === undefined ? undefined : parser([value].flat().join());
    } catch (cause) {
      throw new Error(`The option ${name}: ${(cause as Error).message}.`, { cause });
    }
  };
  return {
    compact: read('compact', compact, (text) => text === '' || parse.boolean(text)),
    toolsets: read('toolsets', toolsets, (text) => definitions.gateway.toolsets.read(text)),
  };
}
