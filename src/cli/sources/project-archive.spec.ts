import { execFileSync } from 'node:child_process';
import { chmodSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { tempDirectory } from '../../../test/support/box';
import { archiveOf, type Files, type Member, writeFiles } from '../../../test/support/projects';
import { selectFiles } from '../../tools/sources/project/archive/select-files';
import { packProject, projectStamp } from './project-archive';

const LIMITS = { bytes: 1024 * 1024, files: 20 };
const scratch = tempDirectory();
let count = 0;
afterAll(() => rmSync(scratch, { recursive: true }));

const directoryOf = (files: Files) => writeFiles(join(scratch, `p${count++}`), files);
const empty = (...names: string[]) => Object.fromEntries(names.map((name) => [name, '']));
const pack = async (location: string) => (await packProject(location, LIMITS)).archive;
const pathsIn = async (location: string) =>
  (await selectFiles(await pack(location), LIMITS)).map(({ path }) => path);
const membersOf = (files: Files, top = '') =>
  Object.entries(files).map(([name, text]) => ({ name: top + name, text: String(text) }));

function fileOf(content: Buffer) {
  const path = join(scratch, `a${count++}`);
  writeFileSync(path, content);
  return path;
}

const git = (cwd: string, ...args: string[]) =>
  execFileSync('git', ['-c', 'user.name=a', '-c', 'user.email=a@example.com', ...args], {
    cwd,
    encoding: 'utf8',
  }).trim();

it('gives the same bytes for the same project, however it is packed', async () => {
  const files = { 'server.py': 'x = 1', 'données/é.json': '{}', [`${'deep/'.repeat(60)}a`]: 'a' };
  const fromMac = [
    ...membersOf(files, 'billing-main/').map((each) => ({
      ...each,
      name: each.name.normalize('NFD'),
    })),
    ...membersOf(empty('__MACOSX/billing-main/._server.py', '.DS_Store', '._billing-main')),
  ];
  const fromWindows = membersOf(files).map((each) => ({
    ...each,
    name: each.name.replaceAll('/', '\\'),
  }));
  const expected = await pack(directoryOf(files));
  for (const archive of [
    archiveOf('zip', fromMac),
    archiveOf('zip', fromWindows),
    archiveOf('tar', membersOf(files, './').reverse()),
    archiveOf('tar.gz', fromMac),
    expected,
  ])
    expect(await pack(fileOf(archive))).toEqual(expected);
});

it.each<[string, Files, string[]]>([
  ['secrets', { ...empty('a', '.env', 'b/.env.prod', '.envrc'), '.gitignore': '!.env' }, ['a']],
  [
    'environments and caches',
    empty(
      'a',
      '.git/x',
      'py/pyvenv.cfg',
      'py/lib/x',
      'w/node_modules/x',
      '__pycache__/x',
      'env/a.py',
    ),
    ['a', 'env/a.py'],
  ],
  [
    'what .gitignore names',
    {
      ...empty('a.log', 'keep.log', 'top', 'b/top', 'b/c.log', 'b/x', 'out/keep.log'),
      '.gitignore': '\uFEFF*.log\r\n!keep.log\r\n/top\r\nout/\r\n',
      'b/.gitignore': '!c.log\n/x',
    },
    ['b/c.log', 'b/top', 'keep.log'],
  ],
  [
    'all but a directory that a nearer .gitignore brings back',
    {
      ...empty('a', 'build/x', 'b/build/x', 'b/build/y.log'),
      '.gitignore': 'build/\n*.log',
      'b/.gitignore': '!build/',
    },
    ['a', 'b/build/x'],
  ],
])('leaves out %s', async (_, files, kept) => {
  expect(await pathsIn(directoryOf(files))).toEqual(kept);
  expect(await pathsIn(fileOf(archiveOf('zip', membersOf(files, 'top/'))))).toEqual(kept);
});

it('follows the .gitignore of the repository above, unless that ignores the whole project', async () => {
  const root = directoryOf({
    ...empty('.git/HEAD', 'a/x', 'a/x.key', 'b/x', 'b/x.key'),
    '.gitignore': '*.key\n/b',
  });
  expect(await pathsIn(join(root, 'a'))).toEqual(['x']);
  expect(await pathsIn(join(root, 'b'))).toEqual(['x', 'x.key']);
});

it('keeps a top folder that is a Python package', async () => {
  expect(await pathsIn(directoryOf(empty('src/shop/__init__.py')))).toEqual(['shop/__init__.py']);
  const importing = { 'shop/a.py': 'from shop.b import x', 'shop/b.py': '' };
  expect(await pathsIn(directoryOf(importing))).toEqual(['shop/a.py', 'shop/b.py']);
});

it('keeps executable bits and links that stay inside, and refuses one that leaves', async () => {
  const root = directoryOf({ 'bin/run': 'x' });
  chmodSync(join(root, 'bin/run'), 0o700);
  symlinkSync(join(root, 'bin'), join(root, 'tools'));
  expect(await selectFiles(await pack(root), LIMITS)).toEqual([
    { path: 'bin/run', type: 'executable', content: Buffer.from('x') },
    { path: 'tools', type: 'link', content: Buffer.from('bin') },
  ]);
  symlinkSync('..', join(root, 'up'));
  await expect(pack(root)).rejects.toThrow('The link "up" leads outside');
});

it.each<[string, 'zip' | 'tar.gz', Member[], RegExp]>([
  ['a parent path', 'zip', [{ name: 'a\\..\\..\\x' }], /leads outside/],
  ['an absolute path', 'tar.gz', [{ name: '/x' }], /leads outside/],
  ['an absolute link', 'zip', [{ name: 'l', link: '/x' }], /"l" leads outside/],
  [
    'a link that leaves through another',
    'tar.gz',
    [
      { name: 'here', link: '.' },
      { name: 'l', link: 'here/..' },
    ],
    /"l" leads outside/,
  ],
  [
    'a hard link to no file of its own',
    'tar.gz',
    [{ name: 'l', hardLink: 'x' }],
    /"l" leads outside/,
  ],
  ['a loop', 'tar.gz', [{ name: 'l', link: 'l' }], /is a loop/],
  ['a file under a link', 'tar.gz', [{ name: 'l', link: '.' }, { name: 'l/x' }], /no directory/],
  ['a bomb', 'tar.gz', [{ name: 'x', zeros: 2 ** 25 }], /MCP_BOX_MAX_PROJECT=1 MiB.*"x"/],
  [
    'copies past the limit',
    'tar.gz',
    [
      { name: 'x', zeros: 2 ** 20 },
      { name: 'y', hardLink: 'x' },
    ],
    /too large/,
  ],
  [
    'too many files',
    'zip',
    Array.from({ length: 20 }, (_, index) => ({ name: `${index}` })),
    /MCP_BOX_MAX_PROJECT_FILES=20/,
  ],
])('refuses an archive with %s', async (_, kind, members, message) => {
  await expect(pack(fileOf(archiveOf(kind, [{ name: 'a.py' }, ...members])))).rejects.toThrow(
    message,
  );
});

it.each(['zip', 'tar', 'tar.gz'] as const)('refuses a %s that is cut short', async (kind) => {
  const whole = archiveOf(kind, [{ name: 'a.py', zeros: 20_000 }]);
  await expect(pack(fileOf(whole.subarray(0, whole.length / 2)))).rejects.toThrow('incomplete');
});

it('has a stamp that changes only with what would travel', async () => {
  const root = directoryOf({ 'a.py': '', '.gitignore': '*.log' });
  const first = await projectStamp(root);
  expect(await projectStamp(writeFiles(root, empty('a.log', '__pycache__/a.pyc')))).toBe(first);
  expect(await projectStamp(writeFiles(root, { 'a.py': 'x' }))).not.toBe(first);
});

it('fetches the tracked files of a tag, a branch or a commit', async () => {
  const root = directoryOf({
    ...empty('s/a.py', 's/built.js', 's/.env', 'other'),
    '.gitignore': '*.js',
  });
  git(root, 'init', '-qb', 'main');
  git(root, 'add', '-f', '.');
  git(root, 'commit', '-qm', 'One');
  git(root, 'tag', '-am', 'Release', 'v1');
  const commit = git(root, 'rev-parse', 'HEAD');
  git(root, 'rm', '-q', 's/built.js');
  git(root, 'commit', '-qm', 'Two');
  const url = `git+file://${root}`;

  expect(await pathsIn(`${url}#main`)).toEqual(['other', 's/a.py']);
  expect(await pathsIn(`${url}@v1#subdirectory=s`)).toEqual(['a.py', 'built.js']);
  expect((await packProject(`${url}@${commit.slice(0, 8)}`, LIMITS)).origin).toBe(
    `${url}@${commit}`,
  );
  await expect(pack(`${url}@v2`)).rejects.toThrow(/^Could not fetch .*@v2/);
});
