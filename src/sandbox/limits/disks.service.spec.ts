import { execFileSync } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import * as fs from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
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

  await disks.clear('a1');
  expect([guest.isKilled, other.isKilled]).toEqual([true, false]);
  expect(await disks.refusal(options)).toBeUndefined();
  expect(fs.readdirSync(guest.directory)).toEqual([]);
});

it('follows no link, and copes with any depth and mode', async () => {
  const { directory } = await attach('a1');
  fs.writeFileSync(join(home, 'outside'), randomBytes(8 << 20));
  fs.symlinkSync(home, join(directory, 'link'));
  execFileSync('mkdir', ['-p', `${'x'.repeat(200)}/`.repeat(30)], { cwd: directory });
  expect(await disks.usage('a1')).toBeLessThan(1 << 20);

  fs.chmodSync(join(directory, 'x'.repeat(200)), 0);
  await disks.clear('a1');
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

it('takes no path for an id', () => expect(() => disks.usage('../a')).toThrow('hexadecimal'));
