import { rmSync } from 'node:fs';
import { join } from 'node:path';
import type { Client } from '@modelcontextprotocol/client';
import { type Box, startBox, tempDirectory, textOf } from '../support/box';
import { type GitServer, startGitServer } from '../support/git-server';
import { type PackageIndex, startPackageIndex } from '../support/package-index';
import { archiveOf, type Files, postArchive, sendProject, writeFiles } from '../support/projects';

let box: Box;
let client: Client;
let git: GitServer;
let index: PackageIndex;
const scratch = tempDirectory();
let count = 0;

beforeAll(async () => {
  [git, index] = await Promise.all([startGitServer(), startPackageIndex()]);
  box = await startBox({
    env: {
      MCP_BOX_EGRESS_ALLOW: git.host,
      MCP_BOX_MAX_PROJECT: '1MiB',
      UV_FIND_LINKS: index.directory,
    },
  });
  client = await box.connect('http-session', { key: box.adminKey });
});

afterAll(async () => {
  await Promise.all([box.stop(), git.stop(), index.stop()]);
  rmSync(scratch, { recursive: true });
});

async function add(name: string, files: Files, request: object = {}, query = '') {
  const source = await sendProject(box, writeFiles(join(scratch, `${count++}`, name), files));
  return box.putSource(name, { source, ...request }, query);
}

async function mustAdd(...args: Parameters<typeof add>) {
  const { body } = await add(...args);
  expect(body.error).toBeUndefined();
  return body;
}

const call = async (name: string, args = {}) =>
  textOf(await client.callTool({ name, arguments: args }));
const tool = (name: string, value: string) => `@mcp.tool\ndef ${name}():\n    return ${value}\n`;

describe('a project in Box style', () => {
  const files = {
    'pyproject.toml': '[project]\nname = "Billing_Tools"\nversion = "1.2.3"\n',
    'notes/first.txt': 'from the project',
    '.env': 'KEY=secret',
    'src/billing/__init__.py': '',
    'src/billing/rates.json': '{"vat": 20}',
    'src/billing/server.py': `from . import files, sums\n${tool('own_name', '__name__')}`,
    'src/billing/maths.py':
      'def square(n):\n    return n * n + len(open("notes/first.txt").read())\n\ndef fail():\n    return 1 / 0\n',
    'src/billing/sums.py': `
import importlib.metadata, importlib.resources, multiprocessing, pathlib, sys
from mcp_box import mcp
from billing import maths

@mcp.tool
def about() -> str:
    beside = (pathlib.Path(__file__).parent / "rates.json").read_text()
    assert beside == importlib.resources.files("billing").joinpath("rates.json").read_text()
    return f"{importlib.metadata.version('billing-tools')} {sys.argv[1:]} {beside}"

@mcp.tool
def in_child() -> int:
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        return pool.apply(maths.square, (2,))

${tool('divide', 'maths.fail()')}`,
    'src/billing/files.py': `
import glob, os, pathlib, shutil

@mcp.tool
def note(name: str, text: str) -> str:
    shutil.copytree("notes", "/tmp/copy", dirs_exist_ok=True)
    with open(f"notes/{name}", "a") as file:
        file.write(text)
    return "|".join(pathlib.Path(each).read_text() for each in sorted(glob.glob("notes/*.txt")))

@mcp.tool
def beside(name: str) -> str:
    folder = pathlib.Path(__file__).parent
    (folder / "logs").mkdir(exist_ok=True)
    (folder / name).write_text("kept")
    return pathlib.Path("/data/src/billing", name).read_text() + str(os.listdir(folder / "logs"))

${tool('has_env', 'os.path.exists(".env")')}`,
    'tests/test_other.py': tool('not_served', '1'),
  };

  beforeAll(() => mustAdd('billing', files, { args: ['--mode', 'a b'] }));

  it('serves the tools of all its modules, with their data, version and arguments', async () => {
    expect(await call('about')).toBe(`1.2.3 ['--mode', 'a b'] {"vat": 20}`);
    expect(await call('own_name')).toBe('billing.server');
    expect(await call('has_env')).toBe('false');
    expect(await call('in_child')).toBe('20');
  });

  it('names its files and lines in a traceback', async () => {
    expect(await call('divide')).toMatch(
      /File "src\/billing\/sums.py", line \d+, in divide[^]*File "src\/billing\/maths.py", line 5/,
    );
  });

  it('reads relative paths from the project, and keeps what is written to them', async () => {
    expect(await call('note', { name: 'second.txt', text: 'new' })).toBe('from the project|new');
    await box.setPolicy('billing', { isolation: 'fresh' });
    expect(await call('note', { name: 'first.txt', text: '!' })).toBe('from the project!|new');
  });

  it('keeps a new file beside its code in /data, and lets none of its own be changed', async () => {
    expect(await call('beside', { name: 'logs/a.log' })).toBe("kept['a.log']");
    expect(await call('beside', { name: 'rates.json' })).toContain('own files are read-only');
  });

  it('makes no version for the same files, and rolls back', async () => {
    const args = ['--mode', 'a b'];
    expect((await mustAdd('billing', files, { args })).version).toBe(1);
    await mustAdd('billing', { ...files, 'src/billing/rates.json': '{}' });
    expect(await call('about')).toBe('1.2.3 [] {}');
    await box.must('POST', '/tools/billing/rollback', {});
    expect(await call('about')).toContain('{"vat": 20}');
  });
});

it.each<[string, Files]>([
  [
    'a package at its root',
    {
      '__init__.py': 'from .part import N',
      'part.py': 'N = 7',
      'server.py': `from layout import N\n${tool('seven', 'N')}`,
    },
  ],
  [
    'relative imports at its root',
    {
      'requirements.txt': '',
      'part.py': 'N = 7',
      'server.py': `from .part import N\n${tool('seven', 'N')}`,
    },
  ],
  ['a file named like a module in use', { 'json.py': tool('seven', '7') }],
])('loads a project with %s', async (_, files) => {
  await mustAdd('layout', files);
  expect(await call('seven')).toBe('7');
});

describe('a project on an MCP library', () => {
  const files = {
    'pyproject.toml':
      '[project]\nname = "shop"\nversion = "1"\nscripts = { shop = "shop.cli:main" }',
    'shop/__init__.py': '',
    'shop/app.py': 'from mcp.server.fastmcp import FastMCP\nmcp = FastMCP("shop")\n',
    'shop/cli.py': `
import argparse
from .app import mcp

def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--town")
    town = parser.parse_args().town
    mcp.tool(name="town")(lambda: town)
    mcp.run(transport="streamable-http")
`,
  };

  it('starts from its console script, whatever transport that asks for', async () => {
    await mustAdd('shop', files, { args: ['--town', 'Oslo'] });
    expect(await call('town')).toBe('Oslo');
  });

  it('shows why it refused its arguments', async () => {
    const { body } = await add('shop', files, { args: ['--city'] });
    expect(body.error).toContain('unrecognized arguments: --city');
  });

  it('runs its main block, and its entry only once when a module imports it back', async () => {
    await mustAdd('shop', {
      'server.py': `${files['shop/app.py']}if __name__ == "__main__":\n    import tools\n    mcp.run()\n`,
      'tools.py': 'from server import mcp\n\n@mcp.tool()\ndef town():\n    return "Rome"\n',
    });
    expect(await call('town')).toBe('Rome');
  });
});

it('keeps its versions when only its code changes, until an upgrade', async () => {
  const files = (name: string) => ({
    'requirements.txt': 'box-test-moving',
    'server.py': `import box_test_moving\n${tool(name, 'box_test_moving.VERSION')}`,
  });
  index.publish({ name: 'box_test_moving' });
  await mustAdd('pinned', files('first'), {}, '?upgrade');
  index.publish({ name: 'box_test_moving', version: '2.0' });
  await mustAdd('upgraded', files('newest'), {}, '?upgrade');
  await mustAdd('pinned', files('second'));
  expect([await call('second'), await call('newest')]).toEqual(['1.0', '2.0']);
});

it('fetches a public repository at a ref', async () => {
  const first = git.commit('mono.git', {
    'a/b/server.py': tool('tagged', '"one"'),
    'other.py': tool('other', '1'),
  });
  git.git('mono.git', 'tag', '-am', 'Release', 'v1');
  git.commit('mono.git', { 'a/b/server.py': tool('tagged', '"two"') });
  const url = `${git.url('mono.git')}@v1#subdirectory=a/b`;

  await box.mustPutSource('mono', { source: url });
  expect(await call('tagged')).toBe('one');
  expect(JSON.stringify(await box.must('GET', '/tools/mono'))).toContain(first);

  git.git('mono.git', 'tag', '-fam', 'Moved', 'v1');
  expect((await box.must('POST', '/tools/mono/upgrade')).version).toBe(2);
  expect(await call('tagged')).toBe('two');
});

describe('what is refused', () => {
  it.each<[string, object, RegExp]>([
    [
      'an archive that was never sent',
      { source: `archive:${'0'.repeat(64)}` },
      /does not have archive:0/,
    ],
    [
      'a repository with a login',
      { source: 'https://me:hunter2@127.0.0.1/r.git' },
      /^The server fetches only a public/,
    ],
    [
      "a repository on the server's disk",
      { source: `git+file://${scratch}` },
      /^The server fetches only a public/,
    ],
  ])('%s', async (_, request, message) => {
    expect(await box.putSource('bad', request)).toMatchObject({
      status: 422,
      body: { error: expect.stringMatching(message) },
    });
  });

  it('an import of a package that is not listed', async () => {
    const { body } = await add('bad', {
      'server.py': `import part\n${tool('x', '1')}`,
      'part.py': '\nimport yaml',
    });
    expect(body.error).toMatch(/File "part.py", line 2[^]*requirements.txt, likely pyyaml/);
  });

  it('an archive that unpacks past the limit', async () => {
    const { status, body } = await postArchive(
      box,
      archiveOf('zip', [{ name: 'big', zeros: 2 ** 21 }]),
    );
    expect([status, body.error]).toEqual([
      422,
      expect.stringContaining('MCP_BOX_MAX_PROJECT=1 MiB'),
    ]);
  });

  it('an archive in the place of a Python file', async () => {
    const { error } = await box.add('bad', archiveOf('zip', [{ name: 'server.py' }]));
    expect(error).toContain('POST /api/v1/archives');
  });
});
