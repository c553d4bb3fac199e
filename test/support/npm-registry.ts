import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { gzipSync } from 'node:zlib';
import { Header } from 'tar';

export const NPM_TOKEN = 'npm-test-token';
const BLOCK = 512;

/** A tar.gz of text files, by path. */
export function tarOf(files: Record<string, string>) {
  const blocks = Object.entries(files).flatMap(([path, text]) => {
    const content = Buffer.from(text);
    const header = Buffer.alloc(BLOCK);
    new Header({ path, size: content.length, mode: 0o644, type: 'File' }).encode(header);
    return [header, content, Buffer.alloc(-content.length & (BLOCK - 1))];
  });
  return gzipSync(Buffer.concat([...blocks, Buffer.alloc(2 * BLOCK)]));
}

/** A private registry for the scope `@test`, which wants a token. */
export async function startNpmRegistry() {
  const packuments = new Map<string, any>();
  const tarballs = new Map<string, Buffer>();
  const requests: string[] = [];
  const server = createServer((request, response) => {
    const path = decodeURIComponent(request.url!.slice(1));
    requests.push(path);
    const body = tarballs.get(path) ?? JSON.stringify(packuments.get(path));
    if (request.headers.authorization !== `Bearer ${NPM_TOKEN}`) response.writeHead(401).end('{}');
    else response.writeHead(body ? 200 : 404).end(body ?? '{}');
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const host = `127.0.0.1:${(server.address() as AddressInfo).port}`;

  return {
    host,
    requests,
    env: {
      'npm_config_@test:registry': `http://${host}/`,
      [`npm_config_//${host}/:_authToken`]: NPM_TOKEN,
    },
    /** The version becomes the latest. */
    publish(
      manifest: { name: string; [field: string]: unknown },
      files: Record<string, string> = {},
    ) {
      const { name, version = '1.0.0' } = manifest as { name: string; version?: string };
      const all = { 'package.json': JSON.stringify({ ...manifest, version }), ...files };
      const tarball = tarOf(
        Object.fromEntries(Object.entries(all).map(([path, text]) => [`package/${path}`, text])),
      );
      const path = `${name}/-/${version}.tgz`;
      tarballs.set(path, tarball);
      const integrity = `sha512-${createHash('sha512').update(tarball).digest('base64')}`;
      const dist = { tarball: `http://${host}/${path}`, integrity };
      packuments.set(name, {
        name,
        'dist-tags': { latest: version },
        versions: { ...packuments.get(name)?.versions, [version]: { ...manifest, version, dist } },
      });
    },
    stop() {
      server.closeAllConnections();
      server.close();
    },
  };
}
