import { definitions } from './definitions';
import { formatBytes } from './parsers';
import type { Settings } from './settings';

export type Limits = Settings['limits'];

/** A limit as a refusal quotes it, such as `MCP_BOX_CALL_TIMEOUT=60`. */
export function quoteLimit(limits: Limits, key: keyof Limits): string {
  const value = key.endsWith('Bytes') ? formatBytes(limits[key]) : limits[key];
  return `${definitions.limits[key].name}=${value}`;
}
