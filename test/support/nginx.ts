import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { chmodSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { tempDirectory } from './box';
import { eventually } from './eventually';
import { send } from './http';
import { freePortPair } from './ports';

const MANUAL = join(__dirname, '..', '..', 'docs', 'reference', 'replicas.md');

/** Real nginx, with the settings that the manual gives, in front of the replicas on these ports. */
export async function startNginx(mcpPorts: [number, number]) {
  const port = await freePortPair();
  const directory = tempDirectory();
  chmodSync(directory, 0o755);
  const settings = /```nginx\n(.*?)```/s
    .exec(readFileSync(MANUAL, 'utf8'))![1]!
    .replace(
      /box([12]):4707([01])/g,
      (_, replica, offset) => `127.0.0.1:${mcpPorts[replica - 1]! + Number(offset)}`,
    )
    .replace(/listen 4707([01])/g, (_, offset) => `listen 127.0.0.1:${port + Number(offset)}`);
  const temporary = ['client_body', 'proxy', 'fastcgi', 'uwsgi', 'scgi'].map(
    (name) => `${name}_temp_path ${directory}/${name};`,
  );
  writeFileSync(
    join(directory, 'nginx.conf'),
    `daemon off; pid nginx.pid; events {} http { access_log off; ${temporary.join(' ')}\n${settings} }`,
  );
  const child = spawn('/usr/sbin/nginx', ['-p', directory, '-c', 'nginx.conf', '-e', 'stderr']);
  const exited = once(child, 'exit');
  let log = '';
  child.stderr.on('data', (text) => (log += text));
  await eventually(() =>
    send(port + 1, '/healthz').catch(() => Promise.reject(new Error(`nginx: ${log}`))),
  );
  return {
    port,
    async stop() {
      child.kill();
      await exited;
      rmSync(directory, { recursive: true, force: true });
    },
  };
}
