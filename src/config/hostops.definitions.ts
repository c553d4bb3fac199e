import * as parse from './parsers';
import { optional, setting } from './setting';

const paths = {
  configFile: optional(
    'HOSTOPS_MCP_SSH_CONFIG_FILE',
    parse.path,
    "The SSH config. Default: OpenSSH's own, `~/.ssh/config` and then the system's.",
  ),
  managedConfigFile: optional(
    'HOSTOPS_MCP_MANAGED_CONFIG_FILE',
    parse.path,
    'The only file that `add_host` writes hosts to. Default: `config.d/mcp.conf` beside the SSH config.',
  ),
  knownHostsFile: optional(
    'HOSTOPS_MCP_KNOWN_HOSTS_FILE',
    parse.path,
    'The known host keys. Default: what the SSH config says, usually `~/.ssh/known_hosts`.',
  ),
  secretDir: setting(
    'HOSTOPS_MCP_SECRET_DIR',
    parse.path,
    '~/.ssh',
    'Holds `<alias>.secret`, the password for `sudo` and `copy_id`.',
  ),
  debugLog: optional(
    'HOSTOPS_MCP_DEBUG_LOG',
    parse.path,
    'A file that gets one line for each ssh process: its program, host, exit status and duration.',
  ),
};

const probes = {
  connectSeconds: setting(
    'HOSTOPS_MCP_CONNECT_TIMEOUT',
    parse.seconds,
    '1',
    'Seconds for the TCP connection of a probe.',
  ),
  resolveSeconds: setting(
    'HOSTOPS_MCP_SSH_G_TIMEOUT',
    parse.seconds,
    '2',
    'Seconds for `ssh -G` to resolve an alias.',
  ),
  jumpSeconds: setting(
    'HOSTOPS_MCP_JUMP_TIMEOUT',
    parse.seconds,
    '4',
    'Seconds for a probe through a jump host.',
  ),
  deepSeconds: setting(
    'HOSTOPS_MCP_DEEP_TIMEOUT',
    parse.seconds,
    '6',
    'Seconds for the login of a deep check.',
  ),
  jumpProbe: setting(
    'HOSTOPS_MCP_JUMP_PROBE',
    parse.oneOf('script', 'forward'),
    'script',
    'How hosts behind a jump host are probed. `script`: one bash script there tests them all. `forward`: one `ssh -W` per host, which needs no shell.',
  ),
  statusSeconds: setting(
    'HOSTOPS_MCP_CACHE_TTL',
    parse.secondsOrZero,
    '900',
    'Seconds that `list_hosts` caches statuses.',
  ),
};

const commands = {
  loginSeconds: setting(
    'HOSTOPS_MCP_LOGIN_TIMEOUT',
    parse.seconds,
    '15',
    "Seconds to connect for a command, unless the host's own `ConnectTimeout` says otherwise.",
  ),
  runSeconds: setting(
    'HOSTOPS_MCP_RUN_TIMEOUT',
    parse.seconds,
    '60',
    'The default `timeout` of a command, in seconds.',
  ),
  maxRunSeconds: setting(
    'HOSTOPS_MCP_MAX_COMMAND_TIMEOUT',
    parse.seconds,
    '3600',
    'The largest `timeout` of a command.',
  ),
  maxWaitSeconds: setting(
    'HOSTOPS_MCP_MAX_WAIT',
    parse.secondsOrZero,
    '3600',
    'The longest that `get_job` waits.',
  ),
  jobHistory: setting(
    'HOSTOPS_MCP_JOB_HISTORY',
    parse.count,
    '50',
    'Finished jobs kept per caller, and as many detached ones.',
  ),
  maxJobs: setting(
    'HOSTOPS_MCP_MAX_JOBS',
    parse.count,
    '100',
    'Maximum running jobs per caller, not counting detached ones.',
  ),
  jobBufferBytes: setting(
    'HOSTOPS_MCP_JOB_BUFFER',
    parse.bytes,
    '1MiB',
    'Output kept per stream of a job. A quarter holds the start, and the rest the latest output.',
  ),
  outputBytes: setting(
    'HOSTOPS_MCP_OUTPUT_LIMIT',
    parse.bytes,
    '32000',
    'Maximum size of each output stream in one reply.',
  ),
  controlPersistSeconds: setting(
    'HOSTOPS_MCP_CONTROL_PERSIST',
    parse.secondsOrZero,
    '60',
    'Seconds that an idle connection stays open. 0 turns reuse off.',
  ),
  ptyHosts: setting(
    'HOSTOPS_MCP_PTY_HOSTS',
    parse.jsonList,
    '[]',
    'Aliases whose commands always get a terminal, as a JSON list.',
  ),
};

const keys = {
  copyIdSeconds: setting(
    'HOSTOPS_MCP_COPY_ID_TIMEOUT',
    parse.seconds,
    '30',
    'Seconds for `copy_id`.',
  ),
  keyscanSeconds: setting(
    'HOSTOPS_MCP_KEYSCAN_TIMEOUT',
    parse.seconds,
    '10',
    "Seconds for `trust_host` to fetch a host's keys.",
  ),
};

export const hostops = { ...paths, ...probes, ...commands, ...keys };
