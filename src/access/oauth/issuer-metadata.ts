import { isObject } from '../../common/is-object';
import { isTrustworthyUrl } from '../../config/access.definitions';

const TIMEOUT_MS = 5000;

/** Where RFC 8414 and OpenID Connect put an issuer's metadata. */
function metadataUrls(issuer: string): Set<string> {
  const { origin, pathname } = new URL(issuer);
  const path = pathname.replace(/\/$/, '');
  return new Set([
    `${origin}/.well-known/oauth-authorization-server${path}`,
    `${origin}${path}/.well-known/openid-configuration`,
    `${origin}/.well-known/openid-configuration${path}`,
  ]);
}

export async function findJwksUrl(issuer: string): Promise<string> {
  for (const url of metadataUrls(issuer)) {
    const response = await fetch(url, {
      redirect: 'manual',
      signal: AbortSignal.timeout(TIMEOUT_MS),
    });
    const metadata: unknown = await response.json().catch(() => undefined);
    if (!response.ok || !isObject(metadata) || typeof metadata.jwks_uri !== 'string') continue;
    if (metadata.issuer !== issuer) {
      throw new Error(
        `it calls itself ${JSON.stringify(metadata.issuer)}; set MCP_BOX_OAUTH_ISSUER to that`,
      );
    }
    if (isTrustworthyUrl(metadata.jwks_uri)) return metadata.jwks_uri;
  }
  throw new Error('it publishes no metadata with an https jwks_uri; set MCP_BOX_OAUTH_JWKS_URL');
}
