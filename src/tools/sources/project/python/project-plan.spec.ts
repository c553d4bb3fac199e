import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { tempDirectory } from '../../../../../test/support/box';
import { type Files, writeFiles } from '../../../../../test/support/projects';
import { poetrySpecifier } from './poetry';
import { hasPythonServer, planProject } from './project-plan';
import { ProjectTree } from './project-tree';

const scratch = tempDirectory();
let count = 0;
afterAll(() => rmSync(scratch, { recursive: true }));

const treeOf = (files: Files) => ProjectTree.of(writeFiles(join(scratch, `${count++}`), files));
const plan = async (files: Files, entry?: string) =>
  planProject(await treeOf(files), { name: 'shop', entry });

const TOOL = '@mcp.tool\ndef one(): ...\n';
const SERVER = `from fastmcp import FastMCP\nmcp = FastMCP("x")\n${TOOL}`;
const MAIN = 'if __name__ == "__main__":\n    main()\n';
const project = (...lines: string[]) => ['[project]', 'name = "shop"', ...lines].join('\n');

describe('the entry', () => {
  const two = { 'src/shop/__init__.py': '', 'src/shop/a.py': SERVER, 'src/shop/b.py': SERVER };
  const scripts = project('scripts = { a = "shop.a:main", b = "shop.b:main" }');

  it.each<[string, Files, object]>([
    [
      'a server beside tests and examples',
      { 'a.py': SERVER, 'tests/b.py': SERVER, 'examples/c.py': SERVER },
      { file: 'a.py', asMain: true },
    ],
    [
      'a server, not its client',
      { 'a.py': SERVER, 'client.py': `import a\n${MAIN}` },
      { file: 'a.py' },
    ],
    [
      'the file that imports all tools',
      { 'app.py': SERVER, 'tools.py': `from app import mcp\n${TOOL}`, 'go.py': 'import tools' },
      { file: 'go.py' },
    ],
    [
      'the file that mounts two servers',
      { ...two, 'src/shop/all.py': 'from . import (\n  a,\n  b,\n)' },
      { module: 'shop.all', roots: ['src', ''] },
    ],
    [
      'a file that imports tools in a loop',
      { 'main.py': 'import_module(name)', 'tools/a.py': TOOL, 'tools/b.py': TOOL },
      { file: 'main.py' },
    ],
    [
      'a sole console script',
      { ...two, 'pyproject.toml': project('scripts = { b = "shop.b:main" }') },
      { file: 'src/shop/b.py', attribute: 'main' },
    ],
    [
      'the one script that starts a server',
      { 'shop/a.py': SERVER, 'shop/b.py': '', 'pyproject.toml': scripts },
      { module: 'shop.a', attribute: 'main' },
    ],
    [
      'fastmcp.json before all else',
      {
        ...two,
        'pyproject.toml': scripts,
        'fastmcp.json': '{"source": {"path": "./src/shop/b.py", "entrypoint": "mcp"}}',
      },
      { module: 'shop.b', attribute: 'mcp', asMain: false },
    ],
    [
      'the name that its own imports use',
      { 'src/a.py': `import src.b\n${TOOL}`, 'src/b.py': '' },
      { module: 'src.a' },
    ],
    [
      'a package with no __init__.py',
      { 'app/a.py': `from .b import x\n${TOOL}`, 'app/b.py': '' },
      { module: 'app.a' },
    ],
  ])('is %s', async (_, files, start) => {
    expect((await plan(files)).start).toMatchObject(start);
  });

  it.each(['b', 'shop.b', 'shop.b:mcp', 'src/shop/b.py', '.\\src\\shop\\b.py:mcp'])(
    'can be named as %s',
    async (entry) => {
      expect((await plan({ ...two, 'pyproject.toml': scripts }, entry)).start.module).toBe(
        'shop.b',
      );
    },
  );

  it.each<[Files, string | undefined, string]>([
    [
      { ...two, 'pyproject.toml': scripts },
      undefined,
      'as the entry: a, b, src/shop/a.py, src/shop/b.py.',
    ],
    [{ 'a.py': TOOL, 'b.py': TOOL }, undefined, 'add a file that imports each'],
    [
      { 'a.py': TOOL },
      'x.py',
      '"x.py" is not in the project, or is ignored. Choose one as the entry: a.py.',
    ],
    [{ 'a.py': `"""\n${SERVER}"""` }, undefined, 'has no server'],
  ])('is asked for where it is not clear (%#)', async (files, entry, message) => {
    await expect(plan(files, entry)).rejects.toThrow(message);
  });

  it("is not looked for in a Node project's examples", async () => {
    expect(await hasPythonServer(await treeOf({ 'build.py': '', 'examples/a.py': SERVER }))).toBe(
      false,
    );
  });
});

describe('the requirements', () => {
  const registry = 'source = { registry = "https://index.example/simple" }';
  const LOCK = `version = 1
[[package]]
name = "shop"
source = { editable = "." }
dependencies = [{ name = "a", extra = ["more"] }, { name = "win", marker = "os_name == 'nt'" }]
dev-dependencies = { dev = [{ name = "tests" }] }
metadata = { requires-dist = [{ name = "a", extras = ["more"], specifier = ">=1" }, { name = "win" }] }
[[package]]
name = "a"
version = "1.5"
${registry}
optional-dependencies = { more = [{ name = "lib" }], unused = [{ name = "tests" }] }
[[package]]
name = "win"
version = "2"
${registry}
dependencies = [{ name = "a" }, { name = "old", marker = "python_version < '3.11'" }]
[[package]]
name = "old"
version = "3"
${registry}
[[package]]
name = "lib"
source = { git = "https://host/lib.git?subdirectory=x&tag=v1#${'a'.repeat(40)}" }
[[package]]
name = "tests"
version = "4"
${registry}
`;
  const locked = (first: string) => ({
    'uv.lock': LOCK,
    'pyproject.toml': project(`dependencies = ["${first}", "win; os_name == 'nt'"]`),
  });

  it.each<[string, Files, string[]]>([
    [
      'uv.lock',
      locked('A[more] >= 1.0'),
      [
        'a==1.5',
        "win==2 ; os_name == 'nt'",
        "old==3 ; ( os_name == 'nt' ) and ( python_version < '3.11' )",
        `lib @ git+https://host/lib.git@${'a'.repeat(40)}#subdirectory=x`,
      ],
    ],
    [
      'pyproject.toml, with its sources',
      {
        'pyproject.toml': project(
          'dependencies = ["a", "part[x]", "mcp-box"]',
          '[tool.uv.sources]',
          'a = { git = "https://host/a", tag = "v1" }',
          'part = { workspace = true }',
        ),
        'libs/part/pyproject.toml':
          '[project]\nname = "part"\ndependencies = ["b"]\noptional-dependencies = { x = ["c"], y = ["d"] }',
        'requirements.txt': 'unused',
      },
      ['a @ git+https://host/a@v1', 'b', 'c'],
    ],
    [
      'the file that pyproject.toml names',
      {
        'pyproject.toml': project(
          'dynamic = ["dependencies"]',
          '[tool.setuptools.dynamic]',
          'dependencies = { file = "deps.in" }',
        ),
        'deps.in': 'a',
      },
      ['a'],
    ],
    [
      'Poetry',
      {
        'pyproject.toml':
          '[tool.poetry.dependencies]\npython = "^3.10"\na = "^1.2"\nb = { version = "*", extras = ["x"], python = "<3.12" }\nc = { optional = true }',
      },
      ['a<2,>=1.2', "b[x] ; python_version < '3.12'"],
    ],
    [
      'requirements.txt, as PowerShell writes it',
      {
        'requirements.txt': Buffer.from(
          '\uFEFF# pinned\r\n-e .\r\n-r more/base.txt\r\na==1 \\\r\n  --hash=sha256:00  # via\r\n',
          'utf16le',
        ),
        'more/base.txt': '-c limits.txt\nb\n-e git+https://host/c.git#egg=c',
        'more/limits.txt': 'b<2\nunused<1',
      },
      ['b', 'c @ git+https://host/c.git', 'a==1', 'b<2'],
    ],
    [
      'fastmcp.json and the entry',
      {
        'fastmcp.json': '{"environment": {"dependencies": ["a"], "requirements": "r.txt"}}',
        'r.txt': 'b',
        'server.py': `# <requirements>\n# c\n# </requirements>\n${TOOL}`,
      },
      ['a', 'b', 'c'],
    ],
  ])('come from %s', async (_, files, requirements) => {
    expect(await plan({ 'server.py': TOOL, ...files })).toMatchObject({
      requirementSets: [requirements],
      warnings: [],
    });
  });

  it('fall back on pyproject.toml, with a warning, where the lock is stale', async () => {
    const { requirementSets, warnings } = await plan({ 'server.py': TOOL, ...locked('a>=2') });
    expect(requirementSets.at(-1)).toEqual(['a>=2', "win ; os_name == 'nt'"]);
    expect(warnings).toEqual([expect.stringContaining('Run uv lock')]);
  });

  it.each<[Files, RegExp]>([
    [{ 'requirements.txt': 'a\n\nb c' }, /^requirements.txt, line 3: .*"b c"/],
    [{ 'requirements.txt': '-r ../r.txt' }, /^requirements.txt, line 1: .* not in the project/],
    [{ 'requirements.txt': '-e ../lib' }, /"..\/lib" is not a directory of the project/],
    [{ 'pyproject.toml': '[project]\nname = shop' }, /^pyproject.toml, line 2: not valid TOML/],
    [{ 'pyproject.toml': project('dependencies = "a"') }, /project.dependencies is not valid/],
    [{ 'fastmcp.json': '{\n"source": }' }, /^fastmcp.json, line 2/],
  ])('name the place of a mistake in %j', async (files, message) => {
    await expect(plan({ 'server.py': TOOL, ...files })).rejects.toThrow(message);
  });

  it.each([
    ['^0.2.3', '>=0.2.3,<0.3'],
    ['^0.0', '>=0.0,<0.1'],
    ['~1.2.3', '>=1.2.3,<1.3'],
    ['1.2.*', '==1.2.*'],
    ['>= 1, < 2', '>=1,<2'],
  ])("take Poetry's %s as %s", (constraint, specifier) => {
    expect(poetrySpecifier(constraint)).toBe(specifier);
  });
});
