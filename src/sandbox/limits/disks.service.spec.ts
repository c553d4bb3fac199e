import { execFileSync } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import * as fs from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { eventually } from '../../../test/support/eventually';
import { readSettings } from '../../config/settings';
import { DisksService } from './disks.service';

let home, disks;
beforeEach(() => {
  home = fs.mkdtempSync(join(tmpdir(), 'box-disks-'));
  disks = new DisksService(readSettings({ MCP_BOX_HOME: home, MCP_BOX_MAX_DATA: '64KiB' }));
});
afterEach(() => fs.rmSync(home, { recursive: true }));

/** Attaches a disk as a backend does, for a guest that ends when it is killed. */
function attach(id) {
  return disks.attach(id, async (directory) => {
    const guest = { directory, isKilled: false };
    const ended = new Promise((resolve) => (guest.kill = () => resolve((guest.isKilled = true))));
    return Object.assign(guest, { ended });
  });
}

it('refuses a full disk until it is cleared, which ends its guests', async () => {
  const options = { name: 'notes', diskId: 'a1', policy: {} };
  const [guest, other] = [await attach('a1'), await attach('b2')];
  expect(await disks.refusal(options)).toBeUndefined();
  fs.writeFileSync(join(guest.directory, 'large'), randomBytes(100_000));
  await disks.usage('a1');
  expect(await disks.refusal(options)).toContain('MCP_BOX_MAX_DATA=64 KiB');

  await disks.clear('a1', Date.now());
  expect([guest.isKilled, other.isKilled]).toEqual([true, false]);
  expect(await disks.refusal(options)).toBeUndefined();
  expect(fs.readdirSync((await attach('a1')).directory)).toEqual([]);
});

it('follows no link, and copes with any depth and mode', async () => {
  const { directory } = await attach('a1');
  fs.writeFileSync(join(home, 'outside'), randomBytes(8 << 20));
  fs.symlinkSync(home, join(directory, 'link'));
  execFileSync('mkdir', ['-p', `${'x'.repeat(200)}/`.repeat(30)], { cwd: directory });
  expect(await disks.usage('a1')).toBeLessThan(1 << 20);

  fs.chmodSync(join(directory, 'x'.repeat(200)), 0);
  await disks.clear('a1', Date.now());
  expect(await disks.usage('a1')).toBe(0);
  expect(fs.existsSync(join(home, 'outside'))).toBe(true);
});

it('deletes a disk after seven days out of use, counted anew if it comes back', async () => {
  const root = join(home, 'data', 'disks');
  const age = (id, days) =>
    fs.utimesSync(join(root, `${id}.unused`), 0, Date.now() / 1000 - days * 86400);
  await disks.keepOnly([]);
  for (const id of ['a', 'b', 'c', 'd']) {
    fs.writeFileSync(join((await attach(id)).directory, 'file'), '');
  }
  await disks.keepOnly(['a']);
  age('b', 7.1);
  age('c', 6.9);
  age('d', 7.1);
  await disks.keepOnly(['a', 'd']);
  await disks.keepOnly(['a']);
  expect(fs.readdirSync(root).sort()).toEqual(['a', 'c', 'c.unused', 'd', 'd.unused']);
});

it('takes no path for an id', () => expect(disks.usage('../a')).rejects.toThrow('hexadecimal'));

describe('a request that another server took', () => {
  const root = () => join(home, 'data', 'disks');
  const files = () =>
    fs
      .readdirSync(root(), { recursive: true })
      .map((path) => String(path).replace(/-[\w-]+/, ''))
      .sort();
  const write = async (name) => fs.writeFileSync(join((await attach('a1')).directory, name), '');
  const hear = (time, server = disks) => server.noteClears(new Map([['a1', time]]));
  const another = () => new DisksService(readSettings({ MCP_BOX_HOME: home }));

  it('is acted on once by servers that share the disk, however late each hears of it', async () => {
    await write('old');
    const time = Date.now();
    const others = Array.from({ length: 6 }, another);
    for (const server of [...others, disks]) hear(time, server);
    await write('new');
    await Promise.all(
      [...others, another()].map((server) => (hear(time, server), server.usage('a1'))),
    );
    await eventually(() => expect(files()).toEqual(['a1', 'a1.cleared', 'a1/new']));
  });

  it('is finished after a crash half-way', async () => {
    await write('old');
    const time = Date.now();
    fs.renameSync(join(root(), 'a1'), join(root(), `a1.cleared-${time}`));
    hear(time, another());
    await eventually(() => expect(files()).toEqual(['a1.cleared']));
  });

  it('sets aside what was written after it, until a later request covers that too', async () => {
    await write('late');
    hear(Date.now() - 5000);
    expect(await disks.usage('a1')).toBe(0);
    await disks.keepOnly(['a1']);
    expect(files()).toEqual(['a1.cleared', 'a1.discarded', 'a1.discarded/late']);
    hear(Date.now());
    await eventually(() => expect(files()).toEqual(['a1.cleared', 'a1.cleared']));
  });

  it('leaves a directory alone that was restored after it', async () => {
    await write('restored');
    hear(Date.now() - 3_600_000);
    await disks.usage('a1');
    expect(files()).toEqual(['a1', 'a1.cleared', 'a1/restored']);
  });

  it('leaves nothing after seven days but the marker that is still needed', async () => {
    const [first, second] = [9, 8].map((days) => Date.now() - days * 86_400_000);
    fs.mkdirSync(join(root(), `a1.discarded-${second}-0f`), { recursive: true });
    for (const name of [
      `a1.cleared-${first}`,
      `a1.cleared-${second}`,
      `b2.cleared-${second}`,
      `a1.discarded-${second}-0f/late`,
    ]) {
      fs.writeFileSync(join(root(), name), '');
    }
    hear(second);
    await disks.keepOnly(['a1']);
    expect(fs.readdirSync(root())).toEqual([`a1.cleared-${second}`]);
  });
});
