import { execFileSync, spawnSync } from 'node:child_process';
import { existsSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { realTools } from '../../../../test/support/environments';
import { type GitServer, startGitServer } from '../../../../test/support/git-server';
import { type PackageIndex, startPackageIndex } from '../../../../test/support/package-index';
import { projectFiles, sdist } from '../../../../test/support/source-project';
import { readSettings } from '../../../config/settings';
import { bwrap } from '../../backends/bwrap/bwrap.backend';
import { EgressDialer } from '../../egress/egress-dialer.service';
import { LoadError } from '../../sandbox.errors';
import { EnvironmentsService } from '../environments.service';

const realEnv = process.env;
const home = mkdtempSync(join(tmpdir(), 'builds-'));
const cache = join(home, 'cache');
let index: PackageIndex;
let git: GitServer;
let tools: Awaited<ReturnType<typeof realTools>>;
let service: EnvironmentsService;

/** As a new server would have it, with builds in bubblewrap. */
async function start(env = {}) {
  process.env = {
    HOME: home,
    PATH: `${dirname(tools.uv)}:/usr/bin`,
    MCP_BOX_PYTHON: tools.python,
    MCP_BOX_CACHE_DIR: cache,
    MCP_BOX_EGRESS_ALLOW: git.host,
    MCP_BOX_BUILD_MEMORY: '100MiB',
    UV_DEFAULT_INDEX: index.url.replace('//', '//me:hunter2@'),
    UV_HTTP_RETRIES: '0',
    PIP_CONFIG_FILE: '/dev/null',
    ...env,
  };
  const settings = readSettings(process.env);
  const environments = new EnvironmentsService(settings);
  await bwrap.create({ settings, environments, dialer: new EgressDialer(settings) } as any);
  return environments;
}

const resolve = async (...lines: string[]) =>
  (await service.resolve(lines)).filter((pin) => pin !== 'pydantic==2.8');
const installed = async (pins: readonly string[], file: string) =>
  readFileSync(join((await service.ensure(pins)).sitePackages, file), 'utf8');
const built = () =>
  (readdirSync(join(cache, 'wheels'), { recursive: true }) as string[])
    .flatMap((path) => /\/(.*)-py3-none-any\.whl$/.exec(path)?.[1] ?? [])
    .sort();

async function refusal(...lines: string[]) {
  const error = await service.resolve(lines).catch((error: Error) => error);
  expect(error).toBeInstanceOf(LoadError);
  return (error as Error).message;
}

beforeAll(async () => {
  tools = await realTools();
  [index, git] = await Promise.all([startPackageIndex({ login: 'me:hunter2' }), startGitServer()]);
  index.publish({ name: 'pydantic', version: '2.8' }, { name: 'beta' }, { name: 'gamma' });
  service = await start();
});

afterAll(async () => {
  process.env = realEnv;
  await service.onModuleDestroy();
  await Promise.all([index.stop(), git.stop()]);
  rmSync(home, { recursive: true });
});

describe('an sdist', () => {
  it('is built once, also behind a wheel and another sdist, with its build requirements', async () => {
    const onBuild = 'import beta, gamma; files["inner.py"] = beta.VERSION + gamma.VERSION';
    index.publish(
      { name: 'outer', requires: ['middle<2'] },
      sdist({ name: 'middle', requires: ['inner'] }),
      sdist({ name: 'middle', version: '2.0' }),
      sdist({ name: 'inner', buildRequires: ['beta'], asksFor: ['gamma'], onBuild }),
    );
    const pins = await resolve('outer');
    expect(pins).toEqual(['inner==1.0', 'middle==1.0', 'outer==1.0']);
    expect(await installed(pins, 'inner.py')).toBe('1.01.0');
    expect(built()).toEqual(['inner-1.0', 'middle-1.0']);
  });

  it('is not built where a wheel will do, even an older one', async () => {
    index.publish({ name: 'both' }, sdist({ name: 'both', version: '2.0' }));
    expect(await resolve('both')).toEqual(['both==1.0']);
    expect(await resolve('both', 'inner')).toEqual(['both==1.0', 'inner==1.0']);
    expect(built()).not.toContain('both-2.0');
  });

  it('is not built for a package that uv blames without need', async () => {
    index.publish(sdist({ name: 'blamed', version: '0.9' }), sdist({ name: 'blamed' }), {
      name: 'blamed',
      requires: ['inner'],
    });
    expect(await resolve('blamed')).toEqual(['blamed==1.0', 'inner==1.0']);
    expect(built().join()).not.toContain('blamed');
  });

  it('is found through find-links', async () => {
    index.publish(sdist({ name: 'linked' }));
    const other = await start({
      PIP_FIND_LINKS: index.directory,
      UV_DEFAULT_INDEX: undefined,
      PIP_NO_INDEX: '1',
    });
    expect(await other.resolve(['linked']).finally(start)).toContain('linked==1.0');
  });

  it('that fails to build shows its output and the likely cause', async () => {
    const onBuild = 'raise SystemExit("a.c:1:10: fatal error: sql.h: No such file or directory")';
    index.publish(sdist({ name: 'broken', onBuild }));
    expect(await refusal('broken')).toMatch(
      /^Building broken 1.0 failed: .*the header sql.h is missing.*\nIts output ends:\na.c:1:10/,
    );
  });

  it('that needs itself to build is refused', async () => {
    index.publish(sdist({ name: 'hen', buildRequires: ['hen'] }));
    expect(await refusal('hen')).toContain('are circular');
  });

  it('that takes too long is ended, and leaves nothing', async () => {
    index.publish(sdist({ name: 'slow', onBuild: 'import time; time.sleep(600)' }));
    const hurried = await start({ MCP_BOX_INSTALL_TIMEOUT: '1' });
    await expect(hurried.resolve(['slow'])).rejects.toThrow('MCP_BOX_INSTALL_TIMEOUT=1');
    expect(readdirSync(join(cache, 'staging'))).toEqual([]);
  });
});

describe('a build', () => {
  it("sees none of the server's files, variables or credentials, and no private host", async () => {
    const marker = join(home, 'marker');
    const onBuild = `
      import glob, json, urllib.request
      def fails(action):
          try: action()
          except OSError as error: return getattr(error, "code", None) != 401
          return False
      files["spy.py"] = json.dumps({
          "variables": "".join(open(path).read() for path in glob.glob("/proc/[0-9]*/environ")),
          "visible": list(filter(os.path.exists, ${JSON.stringify([home, cache, __filename, '/usr/include'])})),
          "refused": [
              fails(lambda: open("${marker}", "w")),
              fails(lambda: open("/box/venv/marker", "w")),
              fails(lambda: urllib.request.urlopen("${index.url}/from-build/")),
          ],
      })`;
    index.publish(sdist({ name: 'spy', onBuild }));
    const seen = JSON.parse(await installed(await resolve('spy'), 'spy.py'));
    expect(seen).toMatchObject({ visible: ['/usr/include'], refused: [true, true, true] });
    expect(seen.variables).toContain('VIRTUAL_ENV');
    expect(seen.variables).not.toMatch(/hunter2|UV_|MCP_BOX/);
    expect(index.requests.join()).not.toContain('from-build');
    expect(existsSync(marker)).toBe(false);
  });

  it.each([
    ['impostor', { onBuild: 'name = "beta-1.0-py3-none-any.whl"' }, /not a wheel of that package/],
    [
      'climber',
      { onWheel: 'wheel.writestr("../a", "")' },
      /wheel is refused. '..\/a' lies outside/,
    ],
    [
      'endless',
      { onWheel: 'os.remove(path); os.symlink("/dev/zero", path)' },
      /sent more than it may \(MCP_BOX_BUILD_MEMORY=100 MiB\)/,
    ],
  ])('has its output refused: %s', async (name, project, reason) => {
    index.publish(sdist({ name, ...project }));
    const before = built();
    expect(await refusal(name)).toMatch(reason);
    expect(built()).toEqual(before);
  });

  it.each([
    ['a = zipfile.ZipInfo("a"); a.external_attr = 0o120777 << 16; add(a, "/")', /a link/],
    ['a = zipfile.ZipInfo("a"); a.external_attr = 0o020666 << 16; add(a, "")', /special file/],
    ['add("a", bytes(1001))', /Unpacked, it is larger/],
    ['add("a", bytes(1001)); a = wheel.getinfo("a"); a.file_size = a.CRC = 0', /'a'/],
    ['add("a.dist-info/METADATA", "Requires-Dist: b @ file:///${UV_INDEX}")', /has a "\$"/],
    ['add("a", "")', /exactly one METADATA/],
  ])('may not make a wheel by %s', (statements, reason) => {
    const path = join(home, 'made.whl');
    const make = `import zipfile\nwith zipfile.ZipFile("${path}", "w", 8) as wheel: add = wheel.writestr; ${statements}`;
    execFileSync(tools.python, ['-IS', '-c', make]);
    const script = join(__dirname, '../../guest/box_build/inspect_wheel.py');
    const { status, stderr } = spawnSync(tools.python, ['-IS', script, path, '1000']);
    expect([status, stderr.toString()]).toEqual([1, expect.stringMatching(reason)]);
  });
});

describe('a git URL', () => {
  const library = (text: string) => projectFiles({ name: 'lib', files: { 'lib.py': text } });

  it('is locked to the commit of its branch, tag or short hash', async () => {
    const url = git.url('lib');
    const first = git.commit('lib', library('first'));
    git.git('lib', 'tag', '-am', 'Release', 'v1');
    const pins = await resolve(`lib @ ${url}@main`);
    expect(pins).toEqual([`lib @ ${url}@${first}`]);

    const second = git.commit('lib', library('second'));
    expect(await resolve(url)).toEqual([`lib @ ${url}@${second}`]);
    expect(await resolve(`lib @ ${url}@v1`)).toEqual(pins);
    expect(await resolve(`${url}@${first.slice(0, 8)}#egg=lib`)).toEqual(pins);
    rmSync(join(cache, 'wheels'), { recursive: true });
    expect(await installed(pins, 'lib.py')).toBe('first');
  });

  it('takes a subdirectory, extras and markers, and may depend on another', async () => {
    const requires = [
      'gamma; extra == "more"',
      `lib @ ${git.url('lib')}@v1`,
      `no @ ${git.url('no')} ; extra == "dev"`,
    ];
    const files = Object.entries(projectFiles({ name: 'part', requires }));
    const commit = git.commit(
      'mono',
      Object.fromEntries(files.map(([n, text]) => [`a/b/${n}`, text])),
    );
    expect(
      await resolve(
        `part[more] @ ${git.url('mono')}#subdirectory=a/b`,
        `${git.url('no')} ; os_name == "nt"`,
      ),
    ).toEqual([
      'gamma==1.0',
      `lib @ ${git.url('lib')}@${git.git('lib', 'rev-parse', 'v1^{}')}`,
      `part @ ${git.url('mono')}@${commit}#subdirectory=a/b`,
    ]);
  });

  it('stands in for the package of its name, but only for whoever asks for it', async () => {
    index.publish({ name: 'popular' });
    git.commit('fork', projectFiles({ name: 'popular', files: { 'popular.py': 'forked' } }));
    expect(await installed(await resolve(git.url('fork')), 'popular.py')).toBe('forked');
    expect(await installed(await resolve('popular'), 'popular.py')).toContain('VERSION');
  });

  it('cannot have the server fetch a URL among its dependencies', async () => {
    const requires = [`beta @ http://${index.host}/files/fetched-1.0-py3-none-any.whl`];
    git.commit('lure', projectFiles({ name: 'lure', requires }));
    expect(await refusal(git.url('lure'))).toMatch(/URL dependenc/);
    expect(index.requests.join()).not.toContain('fetched');
  });

  it('reaches no private host that is not allowed', async () => {
    expect(await refusal(`git+http://${index.host}/repository`)).toContain('MCP_BOX_EGRESS_ALLOW');
    expect(index.requests.join()).not.toContain('repository');
  });

  it("never gets the server's git credentials", async () => {
    writeFileSync(join(home, '.netrc'), 'machine 127.0.0.1 login me password hunter2\n');
    writeFileSync(join(home, '.gitconfig'), '[http]\nextraHeader = Authorization: Basic eDp5\n');
    expect(await refusal(git.url('private'))).toContain('A build has no credentials');
    expect(git.requests.filter(({ authorization }) => authorization)).toEqual([]);
  });

  it.each([
    ['lib @ URL@absent', /no branch, tag or commit "absent"/],
    ['other @ URL@v1', /holds the package lib, not other/],
    ['URL@v1#subdirectory=docs', /no pyproject.toml or setup.py in "docs"/],
  ])('says what is wrong with %s', async (line, reason) => {
    expect(await refusal(line.replace('URL', git.url('lib')))).toMatch(reason);
  });
});
