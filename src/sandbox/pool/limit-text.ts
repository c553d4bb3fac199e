import { definitions } from '../../config/definitions';
import { formatBytes } from '../../config/parsers';
import type { Settings } from '../../config/settings';

export type Limits = Settings['limits'];

/** A limit as a refusal names it, such as `MCP_BOX_CALL_TIMEOUT=60`. */
export function limitText(limits: Limits, key: keyof Limits): string {
  const value = key.endsWith('Bytes') ? formatBytes(limits[key]) : limits[key];
  return `${definitions.limits[key].name}=${value}`;
}
