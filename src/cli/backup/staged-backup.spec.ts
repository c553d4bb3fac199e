import { mkdirSync, readdirSync, renameSync, rmSync, statSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { Readable } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import { gzipSync } from 'node:zlib';
import { tempDirectory } from '../../../test/support/box';
import { writeFiles } from '../../../test/support/projects';
import { diskEntries } from './disk-entries';
import { StagedBackup } from './staged-backup';
import { fileEntry, type TarEntry, writeTar } from './tar-stream';

const scratch = tempDirectory();
const outside = writeFiles(join(scratch, 'outside'), { file: 'private' });
afterAll(() => rmSync(scratch, { recursive: true }));

const file = (path: string, text = '') => fileEntry(path, [Buffer.from(text)]);
const other = (type: string, path: string, linkpath?: string) =>
  ({ ...file(path), type, linkpath }) as TarEntry;
const tarOf = (entries: TarEntry[]) => buffer(writeTar(Readable.from(entries)));

function backupWith(...entries: TarEntry[]) {
  const all = [
    file('mcp-box-backup.json', '{"mcp_box_full_backup": 1}'),
    file('store.jsonl'),
    other('Directory', 'disks/a1'),
    ...entries,
  ];
  return [...all, file('end.json', JSON.stringify({ entries: all.length, left_out: [] }))];
}

async function unpack(bytes: Buffer, look?: (directory: string) => void) {
  const staged = new StagedBackup(join(scratch, 'home', 'disks'));
  try {
    await staged.unpack(Readable.from([bytes]));
    look?.(staged.directory);
  } finally {
    await staged.remove();
    expect([readdirSync(scratch), readdirSync(outside)]).toEqual([['outside'], ['file']]);
  }
}

const link = other('SymbolicLink', 'disks/a1/link', outside);

it.each<[string, TarEntry[]]>([
  ['leads out of the backup', backupWith(file('ssh/files/../../../../../outside/new'))],
  ['leads out of the backup', backupWith(file(join(outside, 'new')))],
  ['leads out of the backup', backupWith(file('disks/a1/%%2e2e'))],
  ['is not in a directory of the backup', backupWith(link, file('disks/a1/link/new'))],
  ['is there twice', backupWith(link, other('Directory', 'disks/a1/link'))],
  ['is there twice', backupWith(link, file('disks/a1/link'))],
  ['is a hard link to no file', backupWith(other('Link', 'disks/a1/x', 'store.jsonl'))],
  [
    'is a hard link to no file',
    backupWith(link, other('Link', 'disks/a1/x', 'disks/a1/link/file')),
  ],
  ["is not the directory of an upload's", backupWith(other('SymbolicLink', 'disks/b2', outside))],
  ['does not belong in a backup', backupWith(other('SymbolicLink', 'ssh/config', outside))],
  ['does not belong in a backup', backupWith(file('config/mcp-tool.json'))],
  ['is not a file, a directory or a link', backupWith(other('FIFO', 'disks/a1/pipe'))],
  ['it is incomplete', backupWith().slice(0, -1)],
  ['it is incomplete', backupWith(file('disks/a1/lost')).toSpliced(3, 1)],
  ['format 2, which needs a later', [file('mcp-box-backup.json', '{"mcp_box_full_backup": 2}')]],
  ['is not a full backup', [file('pyproject.toml')]],
])('refuses an archive, and leaves nothing: %s', async (message, entries) => {
  await expect(unpack(gzipSync(await tarOf(entries)))).rejects.toThrow(message);
});

it('refuses an archive that is cut anywhere, or has a changed byte', async () => {
  const bytes = gzipSync(await tarOf(backupWith(file('disks/a1/x', 'contents'))), { level: 0 });
  for (let end = bytes.length - 1; end > 2; end -= 397)
    await expect(unpack(bytes.subarray(0, end))).rejects.toThrow('it is incomplete');
  bytes.write('C', bytes.indexOf('contents'));
  await expect(unpack(bytes)).rejects.toThrow('it is damaged');
});

it('restores no set-user-ID bit', async () => {
  const bytes = gzipSync(await tarOf(backupWith({ ...file('disks/a1/x'), mode: 0o6755 })));
  let mode = 0;
  await unpack(bytes, (directory) => (mode = statSync(join(directory, 'disks/a1/x')).mode));
  expect(mode & 0o7777).toBe(0o755);
});

it('does not follow a link that replaces a directory while that is exported', async () => {
  const disk = join(scratch, 'disk');
  mkdirSync(disk);
  writeFiles(disk, { 'inner/file': 'own' });
  const contents = [];
  for await (const { path, type, body } of diskEntries(disk, 'disk', () => undefined)) {
    if (type === 'File') contents.push(String(await buffer(Readable.from(body))));
    if (path !== 'disk/inner') continue;
    renameSync(join(disk, 'inner'), join(disk, 'moved'));
    symlinkSync(outside, join(disk, 'inner'));
  }
  rmSync(disk, { recursive: true });
  expect(contents).toEqual(['own']);
});
