import { execFileSync, spawn } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { chownSync, mkdtempSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Client } from 'pg';
import { freePortPair } from './ports';

const INSTALLED = '/usr/lib/postgresql';
const PASSWORD = 'pa ss#/word';
// PostgreSQL refuses to run as root.
export const ACCOUNT = process.getuid!() === 0 ? { uid: 65534, gid: 65534 } : {};

export function postgresProgram(name: string) {
  const newest = Math.max(...readdirSync(INSTALLED).map(Number));
  return join(INSTALLED, String(newest), 'bin', name);
}

export async function sql(url: string, text: string, values?: unknown[]) {
  const client = new Client(url);
  await client.connect();
  try {
    return (await client.query(text, values)).rows;
  } finally {
    await client.end();
  }
}

/** Makes an empty database on the server of `url`, and returns its URL. */
export async function createDatabase(url: string, encoding = 'UTF8') {
  const name = `box_${randomBytes(6).toString('hex')}`;
  await sql(url, `CREATE DATABASE ${name} TEMPLATE template0 ENCODING ${encoding}`);
  return url.replace(/\w+$/, name);
}

/** Debian's PostgreSQL, on a loopback port and in a directory of its own. */
export async function startPostgres() {
  const directory = mkdtempSync(join(tmpdir(), 'box-postgres-'));
  const data = join(directory, 'data');
  const options = { ...ACCOUNT, cwd: directory, env: { LC_ALL: 'C' } };
  if (ACCOUNT.uid) chownSync(directory, ACCOUNT.uid, ACCOUNT.gid);
  writeFileSync(join(directory, 'password'), PASSWORD, { mode: 0o644 });
  const init = ['-D', data, '-U', 'box', '--pwfile=password', '-A', 'scram-sha-256', '-E', 'UTF8'];
  execFileSync(postgresProgram('initdb'), [...init, '--no-sync'], options);

  const port = await freePortPair();
  const url = `postgresql://box:${encodeURIComponent(PASSWORD)}@127.0.0.1:${port}/postgres`;
  let halt: (signal: NodeJS.Signals) => Promise<unknown>;

  async function start() {
    const args = ['-D', data, '-h', '127.0.0.1', '-p', String(port), '-k', '', '-F'];
    const child = spawn(postgresProgram('postgres'), args, options);
    const exited = once(child, 'exit');
    halt = (signal) => (child.kill(signal), exited);
    let log = '';
    await new Promise<void>((ready, failed) => {
      child.stderr.on('data', (text) => {
        log = (log + text).slice(-2000);
        if (log.includes('ready to accept connections')) ready();
      });
      void exited.then(() => failed(new Error(`PostgreSQL ended:\n${log}`)));
    });
  }

  await start();
  return {
    url,
    port,
    password: PASSWORD,
    start,
    createDatabase: (encoding?: string) => createDatabase(url, encoding),
    /** Writes a file of the data directory, such as pg_hba.conf, for the next start to read. */
    writeFile(name: string, text: string) {
      writeFileSync(join(data, name), text, { mode: 0o600 });
      if (ACCOUNT.uid) chownSync(join(data, name), ACCOUNT.uid, ACCOUNT.gid);
    },
    /** Ends the server at once, as a crash would. `start` brings it back. */
    crash: () => halt('SIGQUIT'),
    async stop() {
      await halt('SIGQUIT');
      rmSync(directory, { recursive: true, force: true });
    },
  };
}

export type Postgres = Awaited<ReturnType<typeof startPostgres>>;
