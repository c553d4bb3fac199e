import * as parse from './parsers';
import { setting } from './setting';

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
    'Sessions kept at once, for each HTTP transport. Past it, the one idle longest is dropped.',
  ),
};
