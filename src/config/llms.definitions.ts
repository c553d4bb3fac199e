import * as parse from './parsers';
import { setting } from './setting';

export const llms = {
  builtin: setting(
    'HOSTOPS_MCP_LLMS_BUILTIN',
    parse.boolean,
    'true',
    'Whether the built-in documentation sources are offered.',
  ),
  allowHosts: setting(
    'HOSTOPS_MCP_LLMS_ALLOW_HOSTS',
    parse.jsonList,
    '[]',
    'Host names that may have private addresses, as a JSON list.',
  ),
  timeoutSeconds: setting(
    'HOSTOPS_MCP_LLMS_TIMEOUT',
    parse.seconds,
    '20',
    'Seconds for one download, with its redirects.',
  ),
  maxBytes: setting(
    'HOSTOPS_MCP_LLMS_MAX_BYTES',
    parse.bytes,
    '64000000',
    'Maximum size of one download, after decompression.',
  ),
  freshSeconds: setting(
    'HOSTOPS_MCP_LLMS_CACHE_TTL',
    parse.secondsOrZero,
    '86400',
    'Seconds that a download is cached before it is revalidated.',
  ),
  cacheBytes: setting(
    'HOSTOPS_MCP_LLMS_CACHE_SIZE',
    parse.bytes,
    '512MiB',
    'Total size of cached downloads.',
  ),
  verdictSeconds: setting(
    'HOSTOPS_MCP_LLMS_STATUS_TTL',
    parse.secondsOrZero,
    '86400',
    'Seconds that the status of a source is cached.',
  ),
  pageChars: setting(
    'HOSTOPS_MCP_LLMS_PAGE_CHARS',
    parse.count,
    '20000',
    'Characters of a page, an index or a search result in one reply.',
  ),
  hitChars: setting(
    'HOSTOPS_MCP_LLMS_HIT_CHARS',
    parse.count,
    '2000',
    "Characters of one search hit's excerpt.",
  ),
  maxHits: setting(
    'HOSTOPS_MCP_LLMS_MAX_HITS',
    parse.count,
    '20',
    'Maximum hits in one search result.',
  ),
};
