import { eventually } from '../../../test/support/eventually';
import { type Postgres, sql, startPostgres } from '../../../test/support/postgres';
import {
  add,
  describeStore,
  namesIn,
  remove,
  save,
  upload,
  uploadsIn,
} from '../../../test/support/store-contract';
import { readSettings } from '../../config/settings';
import { StoreUnavailableError } from '../store.errors';
import { PostgresStore } from './postgres.store';

const OLD_TABLE =
  'CREATE TABLE agents_mcp_box (id VARCHAR PRIMARY KEY, user_id VARCHAR, mcp_tool_name VARCHAR, mcp_tool_code TEXT)';
const INSERT = 'INSERT INTO agents_mcp_box VALUES ($1, $2, $3, $4)';

let postgres: Postgres, url: string;
const opened: PostgresStore[] = [];

async function open(env: object = { DATABASE_URL: url }) {
  const store = await PostgresStore.open(readSettings({ ...env }).storage);
  opened.push(store);
  return store;
}

const rows = () => sql(url, 'SELECT * FROM agents_mcp_box ORDER BY id');

beforeAll(async () => (postgres = await startPostgres()));
afterAll(() => postgres.stop());
beforeEach(async () => (url = await postgres.createDatabase()));
afterEach(() => Promise.all(opened.splice(0).map((store) => store.close())));

describeStore({
  open,
  async writeByHand(name, code) {
    await sql(url, 'DELETE FROM agents_mcp_box');
    await sql(url, INSERT, ['by-hand', null, name, code]);
  },
});

describe('a database of an older deployment', () => {
  beforeEach(async () => {
    await sql(url, OLD_TABLE);
    for (const row of [
      ['1', 'ann', 'twice', 'other'],
      ['twice', null, 'twice', 'first'],
      ['new', null, 'renamed', 'pass'],
      ['empty', null, 'empty', null],
      ['nameless', null, null, 'pass'],
    ]) {
      await sql(url, INSERT, row);
    }
  });

  it('is adopted with no row changed, and its odd rows are reported', async () => {
    const before = await rows();
    const store = await open();
    const { problems } = await store.uploads.scan();
    expect(await uploadsIn(store)).toEqual([
      { name: 'twice', code: 'first' },
      { name: 'renamed', code: 'pass' },
    ]);
    expect(problems).toEqual([
      expect.stringMatching(/^Row "empty" of agents_mcp_box .*needs its code/),
      expect.stringMatching(/^Row "1" .*row "twice" already has the name "twice"/),
      expect.stringMatching(/^Row "nameless" .*needs a name/),
    ]);
    await add(store, upload('passing'));
    await remove(store, 'passing');
    expect(await rows()).toEqual(before);
  });

  it('takes an upload whose name is the id of another row', async () => {
    const store = await open();
    for (const name of ['new', 'empty', 'plain']) await add(store, upload(name));
    expect(await rows()).toHaveLength(8);
    expect(await rows()).toContainEqual({
      id: 'plain',
      user_id: 'admin',
      mcp_tool_name: 'plain',
      mcp_tool_code: upload('plain').code,
    });
  });

  it('removes by name, and then serves the namesake', async () => {
    const store = await open();
    await remove(store, 'renamed');
    await remove(store, 'twice');
    expect(await uploadsIn(store)).toEqual([{ name: 'twice', code: 'other', owner: 'ann' }]);
  });

  it('keeps the id of a row whose code is replaced', async () => {
    await save(await open(), upload('renamed'));
    expect(await rows()).toContainEqual(expect.objectContaining({ id: 'new', user_id: 'admin' }));
  });
});

it('is migrated once by servers that start together', async () => {
  await Promise.all([open(), open(), open(), open()]);
  const names = (await sql(url, 'SELECT name FROM mcp_box_migrations')).map(({ name }) => name);
  expect(names).toContain('uploads-1798200000000');
  expect(new Set(names).size).toBe(names.length);
});

describe('rate limits', () => {
  const request = (callerId: string, callsPerMinute: number, calls: number) => ({
    callerId,
    callsPerMinute,
    calls,
  });
  const age = (seconds: number) =>
    sql(url, `UPDATE mcp_box_rate_limits SET counted_at = counted_at - interval '${seconds} s'`);

  it('allow exactly the limit to servers that count at the same time, in any order', async () => {
    const stores = [await open(), await open()];
    const requests = ['a', 'b', `\0${'é'.repeat(9000)}`].map((id) => request(id, 3, 2));
    const answers = await Promise.all(
      [0, 1, 0, 1, 0, 1].map((n) =>
        stores[n]!.rateLimits.take(n ? requests : requests.toReversed()),
      ),
    );
    for (const { callerId } of requests) {
      expect(answers.map((each) => each.get(callerId)!.allowed).sort()).toEqual([0, 0, 0, 0, 1, 2]);
    }
  });

  it('drain with time, follow a changed limit, and are deleted once empty', async () => {
    const { rateLimits } = await open();
    const take = async (limit: number, calls: number) =>
      (await rateLimits.take([request('a', limit, calls)])).get('a')!.allowed;
    expect([await take(2, 5), await take(2, 1)]).toEqual([2, 0]);
    await age(31);
    expect([await take(2, 5), await take(4, 5), await take(1, 1), await take(4, 1)]).toEqual([
      1, 2, 0, 0,
    ]);
    await rateLimits.deleteDrained();
    expect(await take(4, 1)).toBe(0);
    await age(61);
    await rateLimits.deleteDrained();
    expect(await sql(url, 'SELECT FROM mcp_box_rate_limits')).toEqual([]);
  });
});

it('hears of plain SQL from a user who may write that one table', async () => {
  const store = await open();
  let seen: unknown;
  store.onChange(async () => (seen = await uploadsIn(store)));
  await sql(url, 'CREATE ROLE script; GRANT ALL ON agents_mcp_box TO script');
  for (const [statement, expected] of [
    [
      "INSERT INTO agents_mcp_box VALUES ('7', 'ann', 'a', 'one')",
      [{ name: 'a', code: 'one', owner: 'ann' }],
    ],
    ["UPDATE agents_mcp_box SET mcp_tool_code = 'two'", [{ name: 'a', code: 'two', owner: 'ann' }]],
    ['TRUNCATE agents_mcp_box', []],
  ] as const) {
    await sql(url, `SET ROLE script; ${statement}`);
    await eventually(() => expect(seen).toEqual(expected));
  }
});

it('tells its listeners of its own change where no notice of it comes', async () => {
  const store = await open();
  await sql(url, 'DROP FUNCTION mcp_box_announce CASCADE');
  const listener = jest.fn();
  store.onChange(listener);
  await save(store, upload('a'));
  expect(listener).toHaveBeenCalledTimes(1);
});

it('does not let a later plain INSERT displace an upload of the same name', async () => {
  const store = await open();
  await add(store, upload('a'));
  await sql(url, INSERT, ['0', null, 'a', 'other']);
  expect(await uploadsIn(store)).toEqual([upload('a')]);
});

it('refuses writes while the server is down, and then catches up unasked', async () => {
  const store = await open();
  let seen: string[] | undefined;
  store.onChange(async () => (seen = await namesIn(store).catch(() => seen)));
  await postgres.crash();
  await expect(add(store, upload('a'))).rejects.toThrow(StoreUnavailableError);
  await store.catchUp();
  await postgres.start();
  // With the triggers off, only the re-sync after the reconnect can find this row.
  await sql(
    url,
    `SET session_replication_role = replica; INSERT INTO agents_mcp_box VALUES ('b', NULL, 'b', '')`,
  );
  await sql(
    url,
    `SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE application_name = 'mcp-box'`,
  );
  await eventually(() => expect(seen).toEqual(['b']));
  await add(store, upload('a'));
});

describe('the settings', () => {
  const parts = () => ({
    DB_HOST: '127.0.0.1',
    DB_PORT: String(postgres.port),
    DB_NAME: new URL(url).pathname.slice(1),
    DB_USER: 'box',
    DB_PASSWORD: postgres.password,
  });

  it('may be given in parts, and a URL wins over them', async () => {
    await add(await open(parts()), upload('a'));
    const DATABASE_URL = url.replace('postgresql:', 'postgresql+psycopg2:');
    const store = await open({ ...parts(), DB_NAME: 'absent', DATABASE_URL });
    expect(await namesIn(store)).toEqual(['a']);
    expect(store.description).toBe(`PostgreSQL box@127.0.0.1:${postgres.port}/${parts().DB_NAME}`);
  });

  it.each([
    [{ DB_PASSWORD: 'wr0ng' }, /password authentication failed.*Check DB_USER and DB_PASSWORD/],
    [{ DB_NAME: 'absent' }, /"absent" does not exist. Create the database/],
  ])('are refused with the remedy: %j', async (wrong, message) => {
    await expect(open({ ...parts(), ...wrong })).rejects.toThrow(message);
  });
});
