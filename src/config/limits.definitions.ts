import * as parse from './parsers';
import { optional, setting } from './setting';

export const limits = {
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
    'Network connections that a worker has open at once, for each of up to 16 calls that it runs.',
  ),
  poolMemoryBytes: optional(
    'MCP_BOX_POOL_MEMORY',
    parse.bytes,
    'Memory of all workers together. By default, half of what the machine or its cgroup has.',
  ),
  workersPerUpload: optional(
    'MCP_BOX_MAX_WORKERS_PER_UPLOAD',
    parse.count,
    'Workers for one upload. By default only memory bounds them; on E2B, 16.',
  ),
  workers: optional(
    'MCP_BOX_MAX_WORKERS',
    parse.count,
    'Workers in all. By default only memory bounds them; on E2B, 64.',
  ),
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
    'Calls waiting for a worker. Past it, whoever has the most waiting is told "busy, retry".',
  ),
  queueSeconds: setting(
    'MCP_BOX_QUEUE_TIMEOUT',
    parse.seconds,
    '120',
    'Seconds that a call may wait for a worker, apart from the install and import of the first.',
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
  queueBytes: setting(
    'MCP_BOX_MAX_QUEUE_SIZE',
    parse.bytes,
    '256MiB',
    'Size of the requests of all calls that wait or run. One caller may hold half of what the others leave.',
  ),
};
