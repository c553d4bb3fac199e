import { spawnSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { selfSigned } from '../../../test/support/certificate';
import { eventually } from '../../../test/support/eventually';
import { type Postgres, postgresProgram, sql, startPostgres } from '../../../test/support/postgres';
import { readSettings } from '../../config/settings';
import { PostgresStore } from './postgres.store';

const home = mkdtempSync(join(tmpdir(), 'box-tls-'));
const file = (name: string) => join(home, name);
const originalEnv = process.env;
const server = selfSigned('DNS:localhost');
const client = selfSigned('DNS:box', 'box');
const HBA = `hostssl tls_only all 127.0.0.1/32 trust
hostnossl plain_only all 127.0.0.1/32 trust
hostssl by_certificate all 127.0.0.1/32 cert
host either,postgres all 127.0.0.1/32 trust
`;

let postgres: Postgres;
let connections = 0;

async function restart(ssl: 'on' | 'off', { key, cert } = server) {
  await postgres.crash();
  postgres.writeFile('server.key', key);
  postgres.writeFile('server.crt', cert);
  postgres.writeFile('postgresql.auto.conf', `ssl = ${ssl}\nssl_ca_file = 'clients.crt'\n`);
  await postgres.start();
}

beforeAll(async () => {
  postgres = await startPostgres();
  for (const name of ['either', 'tls_only', 'plain_only', 'by_certificate']) {
    await sql(postgres.url, `CREATE DATABASE ${name}`);
  }
  postgres.writeFile('pg_hba.conf', HBA);
  postgres.writeFile('clients.crt', client.cert);
  writeFileSync(file('right.crt'), server.cert);
  writeFileSync(file('wrong.crt'), selfSigned().cert);
  writeFileSync(file('client.crt'), client.cert);
  writeFileSync(file('client.key'), client.key, { mode: 0o600 });
  mkdirSync(file('user/.postgresql'), { recursive: true });
  writeFileSync(file('user/.postgresql/root.crt'), server.cert);
});

afterEach(() => void (process.env = originalEnv));

afterAll(async () => {
  await postgres.stop();
  rmSync(home, { recursive: true });
});

/** In a target and in variables, `~` stands for the directory of the certificates. */
const expand = (text: string) => text.replaceAll('~', home);
const urlOf = (target: string) =>
  `postgresql://box@${expand(target).replace('/', `:${postgres.port}/`)}`;

function setVariables(variables = '') {
  const given = Object.fromEntries(new URLSearchParams(expand(variables)));
  process.env = { HOME: home, PGAPPNAME: `tls-${++connections}`, ...given };
}

const open = (target: string) =>
  PostgresStore.open(readSettings({ DATABASE_URL: urlOf(target), MCP_BOX_DB_WAIT: '0' }).storage);

function psqlOutcome(target: string) {
  const query = 'SELECT ssl FROM pg_stat_ssl WHERE pid = pg_backend_pid()';
  const { status, stdout } = spawnSync(postgresProgram('psql'), ['-XAtwc', query, urlOf(target)], {
    env: process.env,
    encoding: 'utf8',
  });
  return status === 0 ? { t: 'encrypted', f: 'plain' }[stdout.trim()] : 'refused';
}

async function openConnections() {
  const rows = await sql(
    `${postgres.url}?sslmode=disable`,
    `SELECT DISTINCT ssl FROM pg_stat_ssl JOIN pg_stat_activity USING (pid)
       WHERE application_name = $1 AND datname <> 'postgres'`,
    [process.env.PGAPPNAME],
  );
  return rows.map(({ ssl }) => (ssl ? 'encrypted' : 'plain')).join();
}

async function boxOutcome(target: string) {
  const store = await open(target).catch(() => undefined);
  return store ? openConnections().finally(() => store.close()) : 'refused';
}

async function expectAsPsql([outcome, target, variables]: string[]) {
  setVariables(variables);
  const outcomes = { box: await boxOutcome(target!), psql: psqlOutcome(target!) };
  expect(outcomes).toEqual({ box: outcome, psql: outcome });
}

const cases = (table: string) =>
  table
    .trim()
    .split('\n')
    .map((line) => line.trim().replace(/ +/g, ' '));

describe('a server with a self-signed certificate', () => {
  beforeAll(() => restart('on'));

  it.each(
    cases(`
      encrypted 127.0.0.1/either
      plain     127.0.0.1/either?sslmode=disable
      refused   127.0.0.1/tls_only?sslmode=disable
      plain     127.0.0.1/either?sslmode=allow
      encrypted 127.0.0.1/tls_only?sslmode=allow
      encrypted 127.0.0.1/either?sslmode=prefer
      plain     127.0.0.1/plain_only?sslmode=prefer
      plain     127.0.0.1/either?sslmode=prefer&sslrootcert=~/wrong.crt
      encrypted 127.0.0.1/either?sslmode=require
      encrypted 127.0.0.1/either?ssl=true
      refused   127.0.0.1/plain_only?sslmode=require
      encrypted 127.0.0.1/either?sslmode=require&sslrootcert=~/right.crt
      refused   127.0.0.1/either?sslmode=require&sslrootcert=~/wrong.crt
      encrypted 127.0.0.1/either?sslmode=require&sslrootcert=~/absent.crt
      refused   localhost/either?sslmode=verify-ca
      encrypted 127.0.0.1/either?sslmode=verify-ca&sslrootcert=~/right.crt
      refused   127.0.0.1/either?sslmode=verify-ca&sslrootcert=~/wrong.crt
      refused   127.0.0.1/either?sslmode=verify-ca&sslrootcert=~/absent.crt
      refused   localhost/either?sslmode=verify-full
      encrypted localhost/either?sslmode=verify-full&sslrootcert=~/right.crt
      refused   127.0.0.1/either?sslmode=verify-full&sslrootcert=~/right.crt
      refused   127.0.0.1/either?sslmode=requir
      plain     127.0.0.1/either                   PGSSLMODE=disable
      encrypted 127.0.0.1/either                   PGSSLMODE=require
      encrypted 127.0.0.1/either?sslmode=require   PGSSLMODE=disable
      encrypted localhost/either                   PGSSLMODE=verify-full&PGSSLROOTCERT=~/right.crt
      encrypted 127.0.0.1/either?sslmode=verify-ca HOME=~/user
      refused   127.0.0.1/by_certificate
      encrypted 127.0.0.1/by_certificate?sslcert=~/client.crt&sslkey=~/client.key
    `),
  )('is, as for psql, %s', (line) => expectAsPsql(line.split(' ')));

  it.each([
    ['sslmode=verify-full', /self-signed certificate.*sslrootcert/],
    ['sslmode=verify-full&sslrootcert=~/right.crt', /does not match.*sslrootcert/],
    ['sslmode=verify-ca&sslrootcert=~/absent.crt', /absent\.crt does not exist/],
    ['sslmode=require&sslrootcert=system', /sslrootcert=system needs sslmode=verify-full/],
    ['sslmode=requir', /sslmode "requir".*disable, allow/],
  ])('explains the refusal of %s', async (query, message) => {
    setVariables();
    await expect(open(`127.0.0.1/either?${query}`)).rejects.toThrow(message);
  });

  it("still takes node-postgres's no-verify", async () => {
    setVariables('PGSSLROOTCERT=~/wrong.crt');
    expect(await boxOutcome('127.0.0.1/either?sslmode=no-verify')).toBe('encrypted');
  });
});

it('follows a reload of pg_hba.conf that starts to demand TLS', async () => {
  await restart('on');
  setVariables();
  const store = await open('127.0.0.1/plain_only');
  try {
    postgres.writeFile('pg_hba.conf', HBA.replace('hostnossl', 'hostssl'));
    await sql(`${postgres.url}?sslmode=disable`, 'SELECT pg_reload_conf()');
    // More reads at once than the pool has connections, so that it must open new ones.
    await eventually(async () => {
      await Promise.all(Array.from({ length: 5 }, () => store.uploads.list()));
      expect(await openConnections()).toContain('encrypted');
    });
  } finally {
    await store.close();
  }
});

it('accepts, as psql does, an address that is only in the common name', async () => {
  const byAddress = selfSigned('DNS:db', '127.0.0.1');
  writeFileSync(file('address.crt'), byAddress.cert);
  await restart('on', byAddress);
  await expectAsPsql([
    'encrypted',
    '127.0.0.1/either?sslmode=verify-full&sslrootcert=~/address.crt',
  ]);
});

describe('a server without TLS', () => {
  beforeAll(() => restart('off'));

  it.each(
    cases(`
      plain   127.0.0.1/either
      plain   127.0.0.1/either?sslmode=allow
      plain   127.0.0.1/either?sslmode=prefer
      refused 127.0.0.1/either?sslmode=require
      plain   127.0.0.1/either PGSSLMODE=prefer
    `),
  )('is, as for psql, %s', (line) => expectAsPsql(line.split(' ')));

  it('is reached over TLS once it offers that', async () => {
    setVariables();
    const store = await open('127.0.0.1/either');
    try {
      const reconnected = new Promise((resolve) => store.onChange(() => resolve(true)));
      await restart('on');
      await reconnected;
      await eventually(() => store.uploads.list());
      expect(await openConnections()).toBe('encrypted');
    } finally {
      await store.close();
    }
  });
});
