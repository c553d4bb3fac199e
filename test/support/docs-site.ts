import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import type { IncomingMessage, ServerResponse } from 'node:http';
import { createServer } from 'node:https';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { selfSigned } from './certificate';

export type Route =
  string | Buffer | ((request: IncomingMessage, response: ServerResponse) => void);

/** An HTTPS site on loopback. A route that ends in `*` answers every path that starts so. */
export async function startDocsSite(directory: string, routes: Record<string, Route> = {}) {
  const certificate = join(directory, 'site.pem');
  const tls = selfSigned();
  writeFileSync(certificate, tls.cert);

  const requests: IncomingMessage[] = [];
  const server = createServer(tls, (request, response) => {
    requests.push(request);
    const path = request.url!;
    const wildcard = Object.keys(routes).find(
      (key) => key.endsWith('*') && path.startsWith(key.slice(0, -1)),
    );
    const route = routes[path] ?? routes[wildcard!];
    if (typeof route === 'function') return route(request, response);
    if (route === undefined) return void response.writeHead(404).end();
    const type = route.slice(0, 1).toString() === '<' ? 'text/html' : 'text/plain';
    response.writeHead(200, { 'Content-Type': type, 'Content-Length': Buffer.byteLength(route) });
    response.end(route);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const { port } = server.address() as AddressInfo;

  return {
    port,
    routes,
    requests,
    name: `localhost:${port}`,
    url: `https://localhost:${port}`,
    /** For a Box that trusts this site, and knows no other. */
    env: {
      MCP_BOX_TOOLSETS: 'llms',
      MCP_BOX_CACHE_DIR: join(directory, 'cache'),
      HOSTOPS_MCP_LLMS_BUILTIN: 'false',
      HOSTOPS_MCP_LLMS_ALLOW_HOSTS: '["localhost"]',
      NODE_EXTRA_CA_CERTS: certificate,
      no_proxy: '*',
    },
    stop: () => server.close().closeAllConnections(),
  };
}
