import * as fs from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { StoreFile } from './store-file';

let directory: string, path: string;

beforeEach(() => {
  directory = fs.mkdtempSync(join(tmpdir(), 'mcp-box-store-'));
  path = join(directory, 'tools.json');
});
afterEach(() => fs.rmSync(directory, { recursive: true }));

const contents = () => JSON.parse(fs.readFileSync(path, 'utf8'));

/** Appends a value, and resolves to the number of tries. `meanwhile` runs during the first. */
async function append(value: string, meanwhile?: () => unknown) {
  let tries = 0;
  await new StoreFile(path).update(async ({ entries }) => {
    if (++tries === 1) await meanwhile?.();
    return [...entries, value];
  });
  return tries;
}

it.each([
  ['before', -60],
  ['after', 3600],
])('clears the lock of a dead writer, dated %s now', async (_, seconds) => {
  const lock = join(directory, '.tools.json.dead.lock');
  fs.writeFileSync(lock, '["half');
  fs.utimesSync(lock, Date.now() / 1000 + seconds, Date.now() / 1000 + seconds);
  await Promise.all([append('a'), append('b'), append('c')]);
  expect(contents().sort()).toEqual(['a', 'b', 'c']);
  expect(fs.readdirSync(directory)).toEqual(['tools.json']);
});

it('waits for a slow writer that is alive', async () => {
  let second;
  await append('slow', () => {
    second = append('second');
    return sleep(2500);
  });
  await second;
  expect(contents()).toEqual(['slow', 'second']);
});

it('starts again where it was taken for dead', async () => {
  const loseLock = () => fs.rmSync(join(directory, fs.readdirSync(directory)[0]!));
  expect(await append('a', loseLock)).toBe(2);
  expect(contents()).toEqual(['a']);
});

it('keeps what an editor saves during a write', async () => {
  await append('ours', () => fs.writeFileSync(path, '["theirs"]'));
  expect(contents()).toEqual(['theirs', 'ours']);
});
