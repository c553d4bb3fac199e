import * as parse from './parsers';
import { optional, setting } from './setting';

export const general = {
  home: optional(
    'MCP_BOX_HOME',
    parse.path,
    'Holds `config/`, `logs/` and `data/`. Default: `mcp-box` in the XDG data directory; `npm start` uses the checkout.',
  ),
  cacheDir: optional(
    'MCP_BOX_CACHE_DIR',
    parse.path,
    'Holds uv, the Python environments and downloaded documentation, all of which can be rebuilt. Default: `data/cache` in the home.',
  ),
  cacheDays: setting(
    'MCP_BOX_CACHE_DAYS',
    parse.count,
    '30',
    'Days after which a Python environment that no upload uses is deleted from the cache.',
  ),
  command: optional(
    'MCP_BOX_COMMAND',
    parse.text,
    'The words by which a client on this machine runs `mcp-box`, for the stdio settings that `connect` prints. Default: its own path.',
  ),
  logLevel: setting(
    'MCP_BOX_LOG_LEVEL',
    parse.oneOf('debug', 'info', 'warn', 'error'),
    'info',
    '`debug`, `info`, `warn` or `error`. `debug` adds a line for every call.',
  ),
  logBytes: setting(
    'MCP_BOX_LOG_SIZE',
    parse.bytes,
    '256MiB',
    'Size of all files in `logs/`, past which the oldest are deleted.',
  ),
};
