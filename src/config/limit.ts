import { definitions } from './definitions';
import { formatBytes } from './parsers';
import type { Settings } from './settings';

export type Limits = Settings['limits'];

const LIMITS = { ...definitions.limits, ...definitions.approvals };

/** Formats a limit for an error message, such as `MCP_BOX_CALL_TIMEOUT=60`. */
export function quoteLimit<Key extends keyof typeof LIMITS>(
  limits: Readonly<Record<Key, number | undefined>>,
  key: Key,
): string {
  const limit = limits[key];
  const value = limit !== undefined && key.endsWith('Bytes') ? formatBytes(limit) : limit;
  return `${LIMITS[key].name}=${value}`;
}
