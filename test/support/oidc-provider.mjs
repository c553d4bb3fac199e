// An authorization server on a loopback port, which it prints. It runs apart from jest, as an ES module.
import { generateKeyPairSync } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import Provider from 'oidc-provider';

const SCOPES = ['box:call', 'box:author', 'box:hosts:run', 'box:admin', 'profile', 'groups'];
const CLAIMS = { narrow: { box_tools: ['a*'] } };
const LIFETIMES = { brief: 1 };

const server = createServer();
await once(server.listen(0, '127.0.0.1'), 'listening');
const issuer = `http://127.0.0.1:${server.address().port}`;
const provider = new Provider(issuer, {
  jwks: {
    keys: [
      generateKeyPairSync('rsa', { modulusLength: 2048 }).privateKey.export({ format: 'jwk' }),
    ],
  },
  scopes: SCOPES,
  clients: ['agent', 'narrow', 'brief'].map((id) => ({
    client_id: id,
    client_secret: 'secret',
    grant_types: ['client_credentials'],
    redirect_uris: [],
    response_types: [],
  })),
  ttl: { ClientCredentials: (_context, _token, client) => LIFETIMES[client.clientId] ?? 600 },
  extraTokenClaims: (_context, token) => ({
    ...CLAIMS[token.clientId],
    ...(token.scopes.has('groups') && { groups: ['sre'] }),
  }),
  features: {
    devInteractions: { enabled: false },
    clientCredentials: { enabled: true },
    resourceIndicators: {
      getResourceServerInfo: (_context, audience) => ({
        audience,
        scope: SCOPES.join(' '),
        accessTokenFormat: 'jwt',
      }),
    },
  },
});
server.on('request', provider.callback());
console.log(`issuer ${issuer}`);
