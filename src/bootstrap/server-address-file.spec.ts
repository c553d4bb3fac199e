import { chmodSync, chownSync, mkdirSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { tempDirectory } from '../../test/support/box';
import { addressDirectory, readAddressFiles } from './server-address-file';

const STRANGER = 54_321;
let home;

function leave(name, started, mode = 0o600) {
  const file = join(addressDirectory(home), name);
  writeFileSync(file, JSON.stringify({ url: `http://${name}`, started, secret: 's' }));
  chmodSync(file, mode);
  return file;
}

const found = () => readAddressFiles(home).map(({ url }) => url);

beforeEach(() => {
  home = tempDirectory();
  mkdirSync(addressDirectory(home), { recursive: true });
});
afterEach(() => rmSync(home, { recursive: true }));

it('gives the newest first, and none that is damaged, a link, or open to change by others', () => {
  leave('older', 1);
  symlinkSync(leave('recent', 2), join(addressDirectory(home), 'link'));
  leave('group', 3, 0o620);
  leave('world', 4, 0o602);
  writeFileSync(leave('damaged', 5), '{');
  expect(found()).toEqual(['http://recent', 'http://older']);
});

// Only root can give a file away.
(process.getuid!() === 0 ? it : it.skip)("ignores another user's file", () => {
  leave('own', 1);
  chownSync(leave('planted', 2), STRANGER, STRANGER);
  expect(found()).toEqual(['http://own']);
});
