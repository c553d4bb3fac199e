import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { buffer } from 'node:stream/consumers';

const ENV = { PATH: process.env.PATH, GIT_CONFIG_NOSYSTEM: '1' };

/** git's own HTTP server on loopback. A repository named `private` asks for a login. */
export async function startGitServer() {
  const root = mkdtempSync(join(tmpdir(), 'git-server-'));
  const requests: { url: string; authorization?: string }[] = [];
  const server = createServer(async (request, response) => {
    const { pathname, search } = new URL(request.url!, 'http://localhost');
    requests.push({ url: pathname, authorization: request.headers.authorization });
    if (pathname.startsWith('/private/'))
      return void response.writeHead(401, { 'WWW-Authenticate': 'Basic' }).end();
    const env = {
      ...ENV,
      GIT_PROJECT_ROOT: root,
      GIT_HTTP_EXPORT_ALL: '1',
      PATH_INFO: pathname,
      QUERY_STRING: search.slice(1),
      REQUEST_METHOD: request.method,
      CONTENT_TYPE: request.headers['content-type'],
      HTTP_CONTENT_ENCODING: request.headers['content-encoding'],
      GIT_PROTOCOL: request.headers['git-protocol'] as string,
    };
    const backend = spawn('git', ['http-backend'], { env });
    request.pipe(backend.stdin.on('error', () => undefined));
    const answer = await buffer(backend.stdout);
    const end = answer.indexOf('\r\n\r\n');
    const lines = answer.subarray(0, end).toString().split('\r\n');
    const { Status = '200', ...headers } = Object.fromEntries(lines.map((l) => l.split(': ')));
    response.writeHead(parseInt(Status), headers).end(answer.subarray(end + 4));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const host = `127.0.0.1:${(server.address() as AddressInfo).port}`;

  const git = (repository: string, ...args: string[]) =>
    execFileSync('git', ['-c', 'user.name=a', '-c', 'user.email=a@example.com', ...args], {
      cwd: join(root, repository),
      env: ENV,
      encoding: 'utf8',
    }).trim();
  return {
    host,
    requests,
    git,
    url: (repository: string) => `git+http://${host}/${repository}`,
    /** Returns the new commit, which is on `main`. */
    commit(repository: string, files: Record<string, string>) {
      for (const [name, text] of Object.entries(files)) {
        mkdirSync(dirname(join(root, repository, name)), { recursive: true });
        writeFileSync(join(root, repository, name), text);
      }
      if (!existsSync(join(root, repository, '.git'))) git(repository, 'init', '-qb', 'main');
      git(repository, 'add', '.');
      git(repository, 'commit', '-qm', 'Change');
      return git(repository, 'rev-parse', 'HEAD');
    },
    async stop() {
      server.closeAllConnections();
      await new Promise((resolve) => server.close(resolve));
      rmSync(root, { recursive: true, force: true });
    },
  };
}

export type GitServer = Awaited<ReturnType<typeof startGitServer>>;
