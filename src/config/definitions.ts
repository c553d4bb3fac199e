import { activity } from './activity.definitions';
import { e2b } from './e2b.definitions';
import { hostops } from './hostops.definitions';
import { llms } from './llms.definitions';
import { oauth } from './oauth.definitions';
import * as parse from './parsers';
import { optional, secret, setting } from './setting';
import { storage } from './storage.definitions';

const general = {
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
};

const access = {
  adminKey: secret(
    optional(
      'MCP_BOX_ADMIN_KEY',
      parse.bearerToken,
      'The admin key. Default: one made at the first start and kept in `config/admin.key`.',
    ),
  ),
  mode: setting(
    'MCP_BOX_AUTH',
    parse.oneOf('auto', 'required', 'open'),
    'auto',
    'Who needs a key. `auto`: all but direct callers of a server bound to loopback. `required`: everyone. `open`: nobody.',
  ),
  publicUrl: optional(
    'MCP_BOX_PUBLIC_URL',
    parse.baseUrl,
    'Where a reverse proxy publishes the MCP port, such as `https://example.com/box/`.',
  ),
  allowedHosts: setting(
    'MCP_BOX_ALLOWED_HOSTS',
    parse.commaSeparated(parse.hostName),
    '',
    'Further names accepted in `Host` and `Origin`, comma-separated; `*.example.com` matches subdomains.',
  ),
};

const gateway = {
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
    'Sessions kept at once, for each HTTP transport. Past it, the one idle longest is dropped.',
  ),
};

const sandbox = {
  mode: setting(
    'SANDBOX_MODE',
    parse.oneOf('auto', 'bwrap', 'e2b', 'local'),
    'auto',
    '`bwrap`: bubblewrap. `e2b`: E2B, cloud or self-hosted. `auto`: `e2b` where it is configured, else `bwrap`. `local`: a plain child process with no isolation.',
  ),
  python: optional(
    'MCP_BOX_PYTHON',
    parse.text,
    'The Python (3.10 or later) that runs tools. Default: the first suitable one on `PATH`.',
  ),
  egressAllow: setting(
    'MCP_BOX_EGRESS_ALLOW',
    parse.commaSeparated(parse.hostAndPort),
    '',
    'Private destinations that tools may reach, as comma-separated `host:port`.',
  ),
};

const limits = {
  uploadBytes: setting('MCP_BOX_MAX_UPLOAD', parse.bytes, '1MiB', 'Size of an upload.'),
  argumentBytes: setting('MCP_BOX_MAX_ARGUMENTS', parse.bytes, '8MiB', "Size of a call's request."),
  resultBytes: setting('MCP_BOX_MAX_RESULT', parse.bytes, '8MiB', "Size of a call's result."),
  depth: setting('MCP_BOX_MAX_DEPTH', parse.count, '100', 'Nesting of arguments and results.'),
  callSeconds: setting('MCP_BOX_CALL_TIMEOUT', parse.seconds, '60', 'Seconds for one call.'),
  callDepth: setting(
    'MCP_BOX_MAX_CALL_DEPTH',
    parse.count,
    '4',
    'How deep tools may call tools, with `box.call`.',
  ),
  importSeconds: setting(
    'MCP_BOX_IMPORT_TIMEOUT',
    parse.seconds,
    '60',
    'Seconds to import an upload.',
  ),
  installSeconds: setting(
    'MCP_BOX_INSTALL_TIMEOUT',
    parse.seconds,
    '600',
    "Seconds to install an upload's requirements.",
  ),
  workerMemoryBytes: setting('MCP_BOX_WORKER_MEMORY', parse.bytes, '1GiB', 'Memory of a worker.'),
  workerProcesses: setting(
    'MCP_BOX_WORKER_PROCESSES',
    parse.count,
    '64',
    'Processes and threads in a worker.',
  ),
  workerTmpBytes: setting(
    'MCP_BOX_WORKER_TMP',
    parse.bytes,
    '256MiB',
    "Size of a worker's `/tmp`.",
  ),
  diskBytes: setting(
    'MCP_BOX_MAX_DATA',
    parse.bytes,
    '1GiB',
    "Size of an upload's `/data`, checked between calls.",
  ),
  workerConnections: setting(
    'MCP_BOX_WORKER_CONNECTIONS',
    parse.count,
    '128',
    'Network connections that a worker has open at once.',
  ),
  workersPerUpload: setting(
    'MCP_BOX_MAX_WORKERS_PER_UPLOAD',
    parse.count,
    '16',
    'Workers for one upload.',
  ),
  workers: setting('MCP_BOX_MAX_WORKERS', parse.count, '64', 'Workers in all.'),
  workerIdleSeconds: setting(
    'MCP_BOX_WORKER_IDLE_TIMEOUT',
    parse.seconds,
    '300',
    'Seconds after which an idle worker ends.',
  ),
  libraryIdleSeconds: setting(
    'MCP_BOX_LIBRARY_IDLE_TIMEOUT',
    parse.seconds,
    '21600',
    'The same for the worker of a file that imports `mcp` or `fastmcp`.',
  ),
  waitingCalls: setting(
    'MCP_BOX_MAX_WAITING_CALLS',
    parse.count,
    '1000',
    'Calls waiting for a worker. Past it, a call is told "busy, retry".',
  ),
  inputSeconds: setting(
    'MCP_BOX_INPUT_TIMEOUT',
    parse.seconds,
    '600',
    "Seconds for a client to answer a call's request for elicitation, sampling or roots.",
  ),
  parkedCalls: setting(
    'MCP_BOX_MAX_PARKED_CALLS',
    parse.count,
    '100',
    'Calls of one caller that wait for a 2026-07-28 client to retry with its input.',
  ),
  subscriptions: setting(
    'MCP_BOX_MAX_SUBSCRIPTIONS',
    parse.count,
    '100',
    'Resources that one session subscribes to.',
  ),
  sendSeconds: setting(
    'MCP_BOX_SEND_TIMEOUT',
    parse.seconds,
    '60',
    'Seconds after which a client that takes none of what waits for it is disconnected.',
  ),
  unsentBytes: setting(
    'MCP_BOX_MAX_UNSENT',
    parse.bytes,
    '128MiB',
    'Size of all that waits for slow clients. Past it, the slowest are disconnected.',
  ),
  shutdownSeconds: setting(
    'MCP_BOX_SHUTDOWN_TIMEOUT',
    parse.seconds,
    '8',
    'Seconds that running calls get to finish when the server stops.',
  ),
};

/** Every setting, by group. Parsing, types and the reference in the docs all come from here. */
export const definitions = {
  general,
  access,
  oauth,
  gateway,
  storage,
  sandbox,
  e2b,
  limits,
  activity,
  hostops,
  llms,
};
