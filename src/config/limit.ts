import { definitions } from './definitions';
import { formatBytes } from './parsers';
import type { Settings } from './settings';

export type Limits = Settings['limits'];

/** A limit as a refusal quotes it, such as `MCP_BOX_CALL_TIMEOUT=60`. */
export function quoteLimit(limits: Limits, key: keyof Limits): string {
  const limit = limits[key];
  const value = limit !== undefined && key.endsWith('Bytes') ? formatBytes(limit) : limit;
  return `${definitions.limits[key].name}=${value}`;
}
