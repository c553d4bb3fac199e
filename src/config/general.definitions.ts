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
    'The command that runs `mcp-box`, for the stdio settings that `connect` prints. Default: its own path.',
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
    'Total size of `logs/`. The oldest files are deleted first.',
  ),
};

export const gateway = {
  toolsets: setting(
    'MCP_BOX_TOOLSETS',
    parse.commaSeparated(parse.oneOf('tools', 'hostops', 'llms', 'authoring')),
    'tools,hostops,llms,authoring',
    'Which tools are offered, comma-separated. `tools`: uploads. `hostops`: SSH hosts. `llms`: documentation. `authoring`: tools that add uploads.',
  ),
  sessionIdleSeconds: setting(
    'MCP_BOX_SESSION_TIMEOUT',
    parse.seconds,
    '3600',
    'Seconds after which a session with no request and no open stream expires.',
  ),
  maxSessions: setting(
    'MCP_BOX_MAX_SESSIONS',
    parse.count,
    '10000',
    'Maximum sessions per HTTP transport. The longest idle is dropped first.',
  ),
};

export const activity = {
  callLogDays: setting(
    'MCP_BOX_CALL_LOG_DAYS',
    parse.count,
    '30',
    'Days to keep calls in the call log.',
  ),
  callLogBytes: setting(
    'MCP_BOX_CALL_LOG_SIZE',
    parse.bytes,
    '64MiB',
    'Maximum size of the call log. The oldest calls are dropped first.',
  ),
  auditDays: setting(
    'MCP_BOX_AUDIT_DAYS',
    parse.count,
    '365',
    'Days to keep changes in the audit trail.',
  ),
  auditBytes: setting(
    'MCP_BOX_AUDIT_SIZE',
    parse.bytes,
    '64MiB',
    'Maximum size of the audit trail. The oldest changes are dropped first.',
  ),
};
