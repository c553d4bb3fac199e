import { ROLE_NAME } from '../common/role-names';
import { type Scope, SCOPES } from '../common/scopes';
import * as parse from './parsers';
import { optional, type Parser, secret, setting } from './setting';

export const access = {
  adminKey: secret(
    optional(
      'MCP_BOX_ADMIN_KEY',
      parse.bearerToken,
      'The admin key. Default: generated at the first start and saved in `config/admin.key`.',
    ),
  ),
  mode: setting(
    'MCP_BOX_AUTH',
    parse.oneOf('auto', 'required', 'open'),
    'auto',
    'Who needs a key. `auto`: everyone except direct callers of a server bound to loopback. `required`: everyone. `open`: nobody.',
  ),
  publicUrl: optional(
    'MCP_BOX_PUBLIC_URL',
    parse.baseUrl,
    'The URL at which a reverse proxy publishes the MCP port, such as `https://example.com/box/`.',
  ),
  allowedHosts: setting(
    'MCP_BOX_ALLOWED_HOSTS',
    parse.commaSeparated(parse.hostName),
    '',
    'Additional names accepted in `Host` and `Origin`, comma-separated; `*.example.com` matches subdomains.',
  ),
};

const LOOPBACK = /^(localhost|127\.[\d.]+|\[::1\])$/;

/** Requires https, since anyone who could alter the response could forge tokens. */
export function isTrustworthyUrl(text: string): boolean {
  if (!URL.canParse(text)) return false;
  const { protocol, hostname } = new URL(text);
  return protocol === 'https:' || (protocol === 'http:' && LOOPBACK.test(hostname));
}

// Kept as it is written, since a token's `iss` must equal it to the last slash.
const trustworthyUrl: Parser<string> = (value) => {
  if (isTrustworthyUrl(value)) return value;
  throw new Error('expected an https URL; http is allowed only on loopback');
};

const scopeRule: Parser<{ value: string; scope: Scope }> = (rule) => {
  const [, value, scope] = /^([^"\\\p{Cc}]+?)\s*=\s*([a-z:]+)$/u.exec(rule) ?? [];
  if (value === undefined || scope === undefined)
    throw new Error('expected rules such as ops=hosts:run');
  return { value, scope: parse.oneOf(...SCOPES)(scope) };
};

const scopeRules: Parser<{ value: string; scope: Scope }[]> = (rules) =>
  rules.trim() === 'none' ? [] : parse.commaSeparated(scopeRule)(rules);

const roleRule: Parser<{ value: string; role: string }> = (rule) => {
  const [, value, role = ''] = /^([^"\\\p{Cc}]+?)\s*=\s*([^=\s]+)$/u.exec(rule) ?? [];
  if (value !== undefined && ROLE_NAME.test(role)) return { value, role };
  throw new Error('expected rules such as sre=operator, each a group and the name of a role');
};

const scopeList: Parser<string[]> = (value) => {
  const scopes = value.split(/[\s,]+/).filter(Boolean);
  // RFC 6749, 3.3. They are sent inside a quoted header parameter.
  if (scopes.length > 0 && scopes.every((scope) => /^[!#-[\]-~]+$/.test(scope))) return scopes;
  throw new Error('expected OAuth scopes, such as "openid groups"');
};

export const oauth = {
  issuer: optional(
    'MCP_BOX_OAUTH_ISSUER',
    trustworthyUrl,
    'The authorization server whose JWT access tokens are accepted, exactly as in their `iss`. With it, every caller needs a token or a key.',
  ),
  audience: optional(
    'MCP_BOX_OAUTH_AUDIENCE',
    parse.text,
    'The `aud` that a token must have. Default: the URL of `/mcp`.',
  ),
  jwksUrl: optional(
    'MCP_BOX_OAUTH_JWKS_URL',
    trustworthyUrl,
    "The URL of the issuer's public keys. Default: read from its metadata.",
  ),
  claim: setting(
    'MCP_BOX_OAUTH_CLAIM',
    parse.text,
    'scope',
    'The claim that decides the scopes, such as `groups` or `realm_access.roles`.',
  ),
  rules: setting(
    'MCP_BOX_OAUTH_SCOPES',
    scopeRules,
    // A new scope is not added here, as an upgrade must give no token a right that it lacked.
    ['call', 'author', 'hosts:read', 'hosts:run', 'metrics', 'admin']
      .map((scope) => `box:${scope}=${scope}`)
      .join(),
    "Maps that claim's values to scopes, as comma-separated `value=scope`. With `none`, only roles give rights.",
  ),
  rolesClaim: setting(
    'MCP_BOX_OAUTH_ROLES_CLAIM',
    parse.text,
    'groups',
    'The claim that decides the roles, such as `realm_access.roles` or `scope`.',
  ),
  roles: setting(
    'MCP_BOX_OAUTH_ROLES',
    parse.commaSeparated(roleRule),
    '',
    "Maps that claim's values to roles, as comma-separated `group=role`.",
  ),
  requestScopes: optional(
    'MCP_BOX_OAUTH_REQUEST_SCOPES',
    scopeList,
    'The OAuth scopes that clients are told to request, separated by spaces or commas. Default: the one with the fewest rights, or none if rights come from another claim.',
  ),
};
