import { attempt } from '../common/attempt';
import * as parse from './parsers';
import { optional, type Parser, secret, setting } from './setting';

const proxyUrl: Parser<string> = (value) => {
  const url = attempt(() => new URL(value.includes('://') ? value : `http://${value}`));
  const isDecodable = attempt(() => decodeURIComponent(`${url?.username}:${url?.password}`));
  if (url && /^https?:$/.test(url.protocol) && url.pathname === '/' && isDecodable) return url.href;
  throw new Error(
    'expected an http or https URL such as http://proxy:3128, with any password percent-encoded',
  );
};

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
  egressProxy: secret(
    optional(
      'MCP_BOX_EGRESS_PROXY',
      proxyUrl,
      "An HTTP proxy for remote servers and, on `bwrap`, for tools' connections, such as `http://user:password@proxy:3128`. `NO_PROXY` names the exceptions.",
    ),
  ),
};

const bareHost: Parser<string> = (value) => {
  const host = /^[\da-f]*:[\da-f]*:[\da-f:.]*$/i.test(value) ? `[${value}]` : value;
  if (/^([\w.-]+|\[[\da-f:.]+\])$/i.test(host)) return host;
  throw new Error('expected a name or an address alone; the port goes in E2B_JUPYTER_PORT');
};

/** The SDK appends paths that begin with a slash. */
const urlPrefix: Parser<string> = (value) => parse.baseUrl(value).slice(0, -1);

export const e2b = {
  apiKey: secret(optional('E2B_API_KEY', parse.bearerToken, "A key for E2B's cloud.")),
  template: optional(
    'E2B_TEMPLATE',
    parse.text,
    "The cloud template, which must build on E2B's code interpreter. Default: the code interpreter itself.",
  ),
  lifetimeSeconds: setting(
    'MCP_BOX_E2B_LIFETIME',
    parse.count,
    '300',
    'Seconds that a cloud sandbox lives on after the server dies. A running server keeps renewing it.',
  ),
  apiUrl: optional('E2B_API_URL', urlPrefix, "The cloud's control API. Default: E2B's own."),
  sandboxUrl: optional(
    'E2B_SANDBOX_URL',
    urlPrefix,
    'One address for all cloud sandboxes. Default: each has its own.',
  ),
  jupyterHost: optional(
    'E2B_JUPYTER_HOST',
    bareHost,
    'The host of a self-hosted code interpreter.',
  ),
  jupyterPort: setting('E2B_JUPYTER_PORT', parse.port, '49999', 'Its port.'),
  debug: optional(
    'E2B_DEBUG',
    parse.boolean,
    '`true` selects self-hosted E2B, on `localhost` unless a host is set. `false` selects the cloud if a key is set too.',
  ),
};
