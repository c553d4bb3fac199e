import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { chmodSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { freePortPair } from './ports';
import { ACCOUNT, type Postgres } from './postgres';

/** Debian's PgBouncer on a loopback port, in front of every database of the server. */
export async function startPgBouncer(postgres: Postgres, settings: string[]) {
  const directory = mkdtempSync(join(tmpdir(), 'box-pgbouncer-'));
  chmodSync(directory, 0o755);
  const port = await freePortPair();
  const config = [
    '[databases]',
    `* = host=127.0.0.1 port=${postgres.port}`,
    '[pgbouncer]',
    'listen_addr = 127.0.0.1',
    `listen_port = ${port}`,
    'unix_socket_dir =',
    'auth_type = scram-sha-256',
    'auth_file = users.txt',
    ...settings,
  ];
  writeFileSync(join(directory, 'pgbouncer.ini'), `${config.join('\n')}\n`);
  writeFileSync(join(directory, 'users.txt'), `"box" "${postgres.password}"\n`);
  const child = spawn('/usr/sbin/pgbouncer', ['pgbouncer.ini'], { ...ACCOUNT, cwd: directory });
  const exited = once(child, 'exit');
  let log = '';
  await new Promise<void>((ready, failed) => {
    child.stderr.on('data', (text) => {
      log = (log + text).slice(-2000);
      if (log.includes('process up')) ready();
    });
    exited.then(() => failed(new Error(`PgBouncer ended:\n${log}`)), failed);
  });
  return {
    /** The URL that reaches the same database through the pooler. */
    to: (url: string) => url.replace(`:${postgres.port}/`, `:${port}/`),
    async stop() {
      child.kill('SIGKILL');
      await exited;
      rmSync(directory, { recursive: true });
    },
  };
}

export type PgBouncer = Awaited<ReturnType<typeof startPgBouncer>>;
