import * as parse from './parsers';
import { optional, secret, setting } from './setting';

export const access = {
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
