import { execFileSync, spawnSync } from 'node:child_process';
import * as fs from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { tempDirectory } from '../support/box';
import { type Postgres, postgresProgram, sql, startPostgres } from '../support/postgres';

// In place of the engine: runs each container's command here, on the test's directory and database.
const DOCKER = `#!/bin/bash
case "$1 $2" in
  'compose run') shift 5; cd "$ROOT/volumes" && PATH=$ROOT/image:$IMAGE_PATH exec "$@" ;;
  'compose exec') shift 6; PATH=$ROOT/image:$DATABASE_PATH exec "$@" ;;
  'container inspect') exit 1 ;;
esac
`;
const KEPT = [
  'config/admin.key',
  'data/.hidden',
  'data/two\nlines',
  'data/disks/1/data/cache/kept',
  'logs/mcpbox.log',
];

let postgres: Postgres, root: string;

function write(path: string, text: string) {
  fs.mkdirSync(dirname(join(root, path)), { recursive: true });
  fs.writeFileSync(join(root, path), text, { mode: 0o755 });
}

function manage(tools: string, ...args: string[]) {
  const env = {
    PATH: `${root}/bin:${process.env.PATH}`,
    ROOT: root,
    IMAGE_PATH: tools === 'BusyBox' ? `${root}/busybox` : process.env.PATH,
    DATABASE_PATH: dirname(postgresProgram('psql')),
    PGHOST: '127.0.0.1',
    PGPORT: String(postgres.port),
    PGUSER: 'box',
    PGPASSWORD: postgres.password,
  };
  return spawnSync(`${root}/scripts/docker/manage-volumes.sh`, args, { env, encoding: 'utf8' });
}

beforeAll(async () => {
  postgres = await startPostgres();
  await sql(postgres.url, 'CREATE DATABASE mcpbox');
});
afterAll(() => postgres.stop());

beforeEach(() => {
  root = tempDirectory();
  fs.cpSync(resolve(__dirname, '../../scripts/docker'), `${root}/scripts/docker`, {
    recursive: true,
  });
  write('bin/docker', DOCKER);
  fs.mkdirSync(`${root}/busybox`);
  execFileSync('/bin/busybox', ['--install', '-s', `${root}/busybox`]);
  for (const path of [...KEPT, 'data/cache/left-out']) write(`volumes/${path}`, path);
});
afterEach(() => fs.rmSync(root, { recursive: true }));

describe.each(['GNU', 'BusyBox'])('with %s tar', (tools) => {
  function backUp() {
    const { status, stdout, stderr } = manage(tools, 'backup');
    expect({ status, stderr }).toEqual({ status: 0, stderr: expect.stringContaining('Saved') });
    return stdout.trim();
  }

  it('restores all that it backed up, which is all but the cache', async () => {
    const database = postgres.url.replace(/\w+$/, 'mcpbox');
    await sql(database, 'CREATE TABLE kept AS SELECT 1 AS one');
    const backup = backUp();
    await sql(database, 'DROP TABLE kept');
    fs.rmSync(`${root}/volumes`, { recursive: true });
    for (const name of ['config', 'data', 'logs']) write(`volumes/${name}/later`, '');

    expect(manage(tools, 'restore', backup, '--yes').status).toBe(0);
    for (const path of KEPT) expect(fs.readFileSync(`${root}/volumes/${path}`, 'utf8')).toBe(path);
    expect(fs.readdirSync(`${root}/volumes/data`).sort()).toEqual([
      '.hidden',
      'disks',
      'two\nlines',
    ]);
    expect(await sql(database, 'DELETE FROM kept RETURNING one')).toEqual([{ one: 1 }]);
    await sql(database, 'DROP TABLE kept');
  });

  it('backs up and restores an empty data volume', () => {
    fs.rmSync(`${root}/volumes/data`, { recursive: true });
    fs.mkdirSync(`${root}/volumes/data`);
    expect(manage(tools, 'restore', backUp(), '--yes').status).toBe(0);
  });
});

it.each([
  ['an empty archive', 'tar', 'exit 0'],
  ['an archive that is cut short', 'tar', '/bin/busybox tar "$@" | head -c 150'],
  ['a whole archive from a BusyBox tar that failed', 'tar', '/bin/busybox tar "$@"; exit 1'],
  [
    'a dump that is cut short',
    'pg_dump',
    '"$DATABASE_PATH/pg_dump" "$@" | /bin/busybox head -c 99',
  ],
])('does not call %s saved', (_, program, script) => {
  write(`image/${program}`, `#!/bin/sh\n[ "$1" != --version ] || exit 1\n${script}\n`);
  const { status, stderr } = manage('GNU', 'backup');
  expect({ status, stderr }).toEqual({
    status: 1,
    stderr: expect.stringContaining('No backup was saved'),
  });
  expect(fs.readdirSync(`${root}/backups`)).toEqual([]);
});
