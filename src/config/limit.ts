import { definitions } from './definitions';
import { formatBytes } from './parsers';
import type { Settings } from './settings';

/** A limit as a refusal quotes it, such as `MCP_BOX_MAX_UPLOAD = 1 MiB`. */
export function quoteLimit(limits: Settings['limits'], key: keyof Settings['limits']): string {
  const value = key.endsWith('Bytes') ? formatBytes(limits[key]) : limits[key];
  return `${definitions.limits[key].name} = ${value}`;
}
