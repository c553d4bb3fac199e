import { mkdirSync, readdirSync, readlinkSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { tempDirectory } from '../../../../test/support/box';
import { tarOf } from '../../../../test/support/npm-registry';
import { makeLinks, unpackBuild } from './trees';

let root: string;
let output: string;

beforeEach(() => {
  root = tempDirectory();
  output = join(root, 'output');
  mkdirSync(join(output, 'bin'), { recursive: true });
});
afterEach(() => rmSync(root, { recursive: true }));

it.each([
  ['a path that leaves the directory', { '../escaped': '' }],
  ['more than the limit, once unpacked', { large: ' '.repeat(5000) }],
])("refuses a build's output with %s", async (_, files) => {
  writeFileSync(join(root, 'built'), tarOf(files));

  await expect(unpackBuild(join(root, 'built'), output, 1000)).rejects.toThrow(
    'cannot be unpacked',
  );
  expect(readdirSync(root).sort()).toEqual(['built', 'output']);
});

it('makes only the links that stay inside', async () => {
  const links = {
    'bin/tool': '../lib/tool.js',
    'bin/up': '../..',
    'bin/absolute': root,
    '../beside': 'output/bin',
    alias: 'bin',
    'alias/through': '../lib',
  };

  await makeLinks(output, new Map(Object.entries(links)));

  expect(readdirSync(root)).toEqual(['output']);
  expect(readdirSync(join(output, 'bin'))).toEqual(['tool']);
  expect(readlinkSync(join(output, 'bin/tool'))).toBe('../lib/tool.js');
});
