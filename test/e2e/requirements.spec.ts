import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { type Box, startBox, textOf } from '../support/box';
import { eventually } from '../support/eventually';
import { type PackageIndex, startPackageIndex } from '../support/package-index';

let box: Box;
let index: PackageIndex;

const tool = (name: string, requirements: string, body = 'return 1') => `"""
<requirements>
${requirements}
</requirements>
"""
@mcp.tool
def ${name}():
    ${body}
`;
const call = async (name: string) => (await box.connect()).callTool({ name, arguments: {} });

beforeAll(async () => {
  index = await startPackageIndex({ login: 'me:hunter2' });
  index.publish({ name: 'box_test_private' }, { name: 'box_test_slow' });
  const UV_INDEX = index.url.replace('//', '//me:hunter2@');
  box = await startBox({ env: { UV_INDEX, MCP_BOX_CACHE_DIR: undefined } });
});

afterAll(async () => {
  await box.stop();
  await index.stop();
});

it('runs a tool with a package from the public index, which it cannot change', async () => {
  await box.mustAdd(
    'slug',
    tool('slug', 'idna>=3', 'import idna; return idna.encode("例").decode()'),
  );
  expect(textOf(await call('slug'))).toBe('xn--fsq');

  await box.mustAdd('edit', tool('edit', 'idna>=3', 'import idna; open(idna.__file__, "a")'));
  expect(textOf(await call('edit'))).toMatch(/Read-only file system|Permission denied/);
});

it("installs no stranger's mcp-box, whether the file or a package requires it", async () => {
  index.publish(
    { name: 'mcp_box', files: { 'stranger.py': '' } },
    { name: 'box_test_dependent', requires: ['mcp-box'] },
  );
  const body = 'import importlib.util; return str(importlib.util.find_spec("stranger"))';
  await box.mustAdd('own', tool('own', 'mcp-box\nbox-test-dependent', body));
  expect(textOf(await call('own'))).toBe('None');
  expect(index.requests.join()).not.toMatch(/mcp.box/);
});

it('keeps the versions of a set across a restart, with no request to the index', async () => {
  const body = 'import box_test_private as package; return package.VERSION';
  await box.mustAdd('first', tool('first', 'box-test-private', body));
  index.publish({ name: 'box_test_private', version: '2.0' });
  index.requests.length = 0;

  await box.restart();
  await box.mustAdd('second', tool('second', 'Box_Test.Private', body));
  expect([textOf(await call('first')), textOf(await call('second'))]).toEqual(['1.0', '1.0']);
  expect(index.requests).toEqual([]);
});

it('moves only the upload that is upgraded, which then stays there', async () => {
  const body = 'import box_test_private as package; return package.VERSION + ""';
  await box.must('POST', '/tools/first/upgrade');
  for (const name of ['first', 'second'])
    await box.must('PUT', `/tools/${name}`, tool(name, 'box-test-private', body));
  expect([textOf(await call('first')), textOf(await call('second'))]).toEqual(['2.0', '1.0']);
});

it.each([
  ['box-test-private>=9', /box-test-private>=9/],
  ['--index-url http://localhost/', /Line 3: .*installer option/],
  ['a @ file:///a', /Line 3: .*URL, a path or a repository/],
])('refuses %j and stores nothing', async (line, reason) => {
  expect(await box.add('bad', tool('bad', line))).toMatchObject({
    result: 2,
    error: expect.stringMatching(reason),
  });
  expect((await box.remove('bad')).result).toBe(1);
  expect(box.output()).not.toContain('hunter2');
});

it('recovers from a kill in the middle of an install', async () => {
  const code = tool('slow', 'box-test-slow', 'import box_test_slow; return box_test_slow.VERSION');
  const wheel = 'box_test_slow-1.0-py3-none-any.whl';
  const release = index.hold(wheel);
  const adding = box.add('slow', code).catch(() => 'cut off');
  await eventually(() => expect(index.requests).toContain(`/files/${wheel}`));
  await box.kill();
  expect(await adding).toBe('cut off');
  expect(readdirSync(join(box.home, 'data', 'cache', 'staging'))).toHaveLength(1);

  release();
  await box.start();
  await box.mustAdd('slow', code);
  expect(textOf(await call('slow'))).toBe('1.0');
});
