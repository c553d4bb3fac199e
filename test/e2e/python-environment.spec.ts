import { execFileSync } from 'node:child_process';
import { type GitServer, startGitServer } from '../support/git-server';
import { projectFiles } from '../support/source-project';
import { startPython } from './sandbox-python';

let box, run;
let git: GitServer;

beforeAll(async () => {
  git = await startGitServer();
  const files = {
    'sample.py': '',
    'sample.pth': 'import os; os.environ["FROM_PTH"] = "yes"',
    'sample-1.0.data/data/share/sample/notes.txt': 'notes',
    'sample-1.0.data/scripts/sample': '#!python\nimport sample; print("script")',
  };
  git.commit('sample', projectFiles({ name: 'sample', files }));
  const requirements = ['roman', 'donfig==0.7.0', git.url('sample')];
  ({ box, run } = await startPython({ MCP_BOX_EGRESS_ALLOW: git.host }, requirements));
});

afterAll(async () => {
  await git.stop();
  await box.stop();
});

it('has a package that the index has only the source of, and one from git', async () => {
  expect(await run('import donfig, sample; result = donfig.Config("a").get("b", 1)')).toBe(1);
  expect((await box.must('GET', '/tools/python')).requirements).toEqual(
    expect.arrayContaining([
      'donfig==0.7.0',
      `sample @ ${git.url('sample')}@${git.git('sample', 'rev-parse', 'HEAD')}`,
    ]),
  );
});

it('has its scripts and its Python on PATH, and they need no variable', async () => {
  const outputs = await run(`
    import shutil
    show = ["-c", "import roman; print(roman.toRoman(4))"]
    out = lambda *command, **options: subprocess.check_output(command, text=True, **options).strip()
    result = [
        out("roman", "14"), out(shutil.which("roman"), "14", env={}), out("sample"),
        out("python", *show), out("python3", *show), out(sys.executable, "-I", *show, env={}),
    ]
  `);
  expect(outputs).toEqual(['XIV', 'XIV', 'script', 'IV', 'IV', 'IV']);
});

it('describes itself as a child in the same virtual environment does', async () => {
  const [own, child] = await run(`
    code = """if True:
        import importlib.metadata, json, os, site, sys, sysconfig
        found = {
            "isVenv": sys.prefix != sys.base_prefix,
            "paths": [sys.executable, sys.prefix, sysconfig.get_paths(), site.getsitepackages()],
            "data": open(os.path.join(sysconfig.get_path("data"), "share/sample/notes.txt")).read(),
            "packages": sorted(each.name for each in importlib.metadata.distributions()),
            "hasItsFiles": all(file.locate().exists() for file in importlib.metadata.files("roman")),
            "pth": os.environ["FROM_PTH"],
        }
    """
    exec(code, scope := {})
    child = subprocess.check_output([sys.executable, "-c", code.rstrip() + "\\nprint(json.dumps(found))"], env={})
    result = [scope["found"], json.loads(child)]
  `);
  expect(own).toEqual(child);
  expect(own).toMatchObject({ isVenv: true, data: 'notes', hasItsFiles: true, pth: 'yes' });
  expect(own.packages).not.toContain('pip');
});

it('reads the same system files as a Python outside', async () => {
  const code = `
import ctypes.util, datetime, getpass, locale, mimetypes, os, pathlib, platform, socket, zoneinfo
result = [
    socket.getservbyname("https", "tcp"), socket.getservbyport(22), socket.getprotobyname("sctp"),
    platform.freedesktop_os_release(), mimetypes.guess_type("a.odt")[0],
    str(datetime.datetime(2020, 7, 1, tzinfo=zoneinfo.ZoneInfo("Europe/Paris"))),
    os.path.realpath("/etc/localtime"), locale.setlocale(locale.LC_ALL, ""),
    ctypes.util.find_library("c"), getpass.getuser() == os.environ.get("USER", getpass.getuser()),
    bool(pathlib.Path("/usr").owner()),
]`;
  const outside = execFileSync(
    'python3',
    ['-c', `${code}\nimport json; print(json.dumps(result))`],
    {
      env: { PATH: process.env.PATH, HOME: process.env.HOME, LANG: 'C.UTF-8' },
    },
  );
  expect(await run(code)).toEqual(JSON.parse(outside.toString()));
});

it.each([
  ['>=3.8', []],
  [
    '>=3.99',
    [expect.stringMatching(/^No installed Python matches .*">=3.99".* runs on Python 3\./)],
  ],
  ['^3.10', [expect.stringContaining('"^3.10" is not valid')]],
])('takes requires-python %j, with the warnings %j', async (specifier, warnings) => {
  const code = `# /// script\n# requires-python = "${specifier}"\n# ///\n@mcp.tool\ndef one(): return 1\n`;
  expect((await box.must('PUT', '/tools/one', code)).warnings).toEqual(warnings);
});
