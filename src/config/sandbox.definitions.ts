import * as parse from './parsers';
import { optional, setting } from './setting';

export const sandbox = {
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
