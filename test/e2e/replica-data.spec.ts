import { execFileSync } from 'node:child_process';
import { rmSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { type Box, startBox, textOf } from '../support/box';
import { eventually } from '../support/eventually';
import { startFreezingProxy } from '../support/freezing-proxy';
import { type Postgres, startPostgres } from '../support/postgres';

let postgres: Postgres, one: Box, two: Box;
/** Between the second replica and the database. */
let link: Awaited<ReturnType<typeof startFreezingProxy>>;

beforeAll(async () => {
  postgres = await startPostgres();
  link = await startFreezingProxy(postgres.port);
  const url = await postgres.createDatabase();
  const keys = {
    MCP_BOX_ADMIN_KEY: 'one-admin-key-for-all-replicas',
    MCP_BOX_ENCRYPTION_KEY: 'k'.repeat(32),
  };
  one = await startBox({ env: { ...keys, DATABASE_URL: url } });
  two = await startBox({
    env: { ...keys, DATABASE_URL: url.replace(`:${postgres.port}/`, `:${link.port}/`) },
  });
});

afterAll(async () => {
  await Promise.all([one.stop(), two.stop()]);
  link.stop();
  await postgres.stop();
});

const NOTES =
  'import os\n@mcp.tool\ndef note(name: str) -> str:\n    open(name + ".note", "w")\n    return " ".join(sorted(os.listdir()))\n';
const note = async (box: Box, name: string) =>
  textOf(await box.must('POST', '/call/note', { name })).replaceAll('.note', '');
const disks = (box: Box) => join(box.home, 'data', 'disks');
const notesOn = (box: Box) =>
  String(execFileSync('find', [`${disks(box)}/`, '-name', '*.note', '-printf', '%f ']))
    .replaceAll('.note', '')
    .trim();
const clear = () => one.must('DELETE', '/tools/notes/data');

/** Freezes the second replica. When it thaws, a call reaches it ahead of the database's notification. */
async function whileFrozen(change: () => Promise<unknown>, name: string) {
  process.kill(two.pid, 'SIGSTOP');
  link.freeze();
  try {
    await change();
    const reply = two.api('POST', '/call/note', { name });
    await one.must('GET', '/tools');
    return reply;
  } finally {
    process.kill(two.pid, 'SIGCONT');
    await two.admin('/healthz').finally(link.thaw);
  }
}

it('empties the disk of every replica', async () => {
  await one.mustAdd('notes', NOTES);
  expect([await note(one, 'a'), await note(two, 'b')]).toEqual(['a', 'b']);
  await clear();
  expect(notesOn(one)).toBe('');
  expect(await note(two, 'c')).toBe('c');
  await eventually(() => expect(notesOn(two)).toBe('c'));
});

it('holds on a replica that was frozen, from its first call on', async () => {
  expect(textOf((await whileFrozen(clear, 'd')).body)).toBe('d.note');
  expect(await note(two, 'e')).toBe('d e');
});

it('sets aside what a replica wrote while it was cut off from the database', async () => {
  link.freeze({ newToo: true });
  try {
    await clear();
    expect(await note(two, 'f')).toBe('d e f');
  } finally {
    link.thaw();
  }
  await eventually(() => expect(two.output()).toMatch(/kept for seven days in .*discarded/));
  expect(notesOn(two)).toContain('f');
  expect(await note(two, 'g')).toBe('g');
});

it('purges on a replica that was frozen for no longer than the purge took', async () => {
  const purge = () => one.must('DELETE', '/tools/notes?purge=true');
  expect((await whileFrozen(purge, 'purged')).status).toBe(404);
  await one.mustAdd('notes', NOTES);
  expect(await note(two, 'g')).toBe('g');
});

it('purges on a replica that was frozen, and spares the next upload of that name', async () => {
  const replace = async () => {
    await one.must('DELETE', '/tools/notes?purge=true');
    await one.mustAdd('notes', NOTES);
  };
  expect(textOf((await whileFrozen(replace, 'h')).body)).toBe('h.note');
  await eventually(() => expect(notesOn(two)).toBe('h'));
});

it('holds on a replica that was stopped', async () => {
  await two.kill();
  await clear();
  await two.start();
  await eventually(() => expect(notesOn(two)).toBe(''));
  expect(await note(two, 'i')).toBe('i');
});

it('spares what was written to a shared disk before a stopped or frozen replica came back', async () => {
  await two.kill();
  await note(one, 'old');
  rmSync(disks(two), { recursive: true });
  symlinkSync(disks(one), disks(two));
  await clear();
  await note(one, 'j');
  await two.start();
  expect(await note(two, 'k')).toBe('j k');
  const { body } = await whileFrozen(() => clear().then(() => note(one, 'l')), 'm');
  expect(textOf(body)).toBe('l.note m.note');
  expect(await note(one, 'n')).toBe('l m n');
});
