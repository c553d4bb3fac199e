import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, statSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { pins, useMachine } from '../../../test/support/environments';
import { eventually } from '../../../test/support/eventually';
import { LoadError, SandboxUnavailableError } from '../sandbox.errors';

const machine = useMachine();
const list = (name: string) => readdirSync(join(machine.cache, name));

async function expectFailure(task: Promise<unknown>, kind: typeof LoadError, message: RegExp) {
  await expect(task).rejects.toThrow(message);
  await expect(task).rejects.toBeInstanceOf(kind);
}

describe('resolving', () => {
  it('pins the whole environment, and then needs no index for the same set', async () => {
    expect(await machine.start().resolve(['alpha>=1', 'beta'])).toEqual(pins);
    machine.index.publish({ name: 'beta', version: '2.0' });
    machine.index.requests.length = 0;

    expect(await machine.start().resolve(['Beta', 'ALPHA >= 1'])).toEqual(pins);
    expect(machine.index.requests).toEqual([]);
    expect(await machine.start().resolve(['beta'])).toContain('beta==2.0');
  });

  it.each([
    ['missing', /missing was not found/],
    ['alpha>=2', /alpha>=2/],
    ['pydantic<2', /pydantic<2/],
  ])('says why %s does not resolve', async (line, reason) => {
    await expectFailure(machine.start().resolve([line]), LoadError, reason);
    expect(list('resolutions')).toEqual([]);
  });
});

describe('installing', () => {
  it('gives importable, byte-compiled, world-readable packages under any umask', async () => {
    const umask = process.umask(0o077);
    const { python, sitePackages } = await machine
      .start()
      .ensure(pins)
      .finally(() => process.umask(umask));

    const script = 'import alpha, beta; print(beta.VERSION, end="")';
    expect(execFileSync(python, ['-B', '-c', script], { cwd: sitePackages }).toString()).toBe(
      '1.0',
    );
    const files = readdirSync(sitePackages, { recursive: true }) as string[];
    expect(files).toContainEqual(expect.stringMatching(/^__pycache__\/alpha\..*\.pyc$/));
    for (const file of [...files, '.', '..', '../..']) {
      const stats = statSync(join(sitePackages, file));
      expect([file, stats.mode & 0o777]).toEqual([file, stats.isDirectory() ? 0o755 : 0o644]);
    }
  });

  it('shares one install between concurrent requests', async () => {
    const log = join(machine.home, 'calls');
    const uv = machine.write('bin/uv', `#!/bin/sh\necho "$2" >> ${log}\nexec ${machine.uv} "$@"`);
    const service = machine.start({ PATH: dirname(uv), MCP_BOX_PYTHON: machine.python });
    await Promise.all([service.ensure(pins), service.ensure(pins.toReversed())]);
    await service.ensure(pins);
    expect(readFileSync(log, 'utf8').match(/install/g)).toHaveLength(1);
  });

  it('lets several servers race for one cache', async () => {
    const servers = [machine.start(), machine.start(), machine.start()];
    const found = await Promise.all(servers.map(async (s) => s.ensure(await s.resolve(['alpha']))));
    expect(new Set(found.map((environment) => environment.sitePackages)).size).toBe(1);
    expect(list('staging')).toEqual([]);
  });

  it('installs again after the cache is deleted', async () => {
    const service = machine.start();
    await service.ensure(pins);
    rmSync(machine.cache, { recursive: true });
    expect(existsSync(join((await service.ensure(pins)).sitePackages, 'alpha.py'))).toBe(true);
  });

  it("installs from uv's cache where the index is gone", async () => {
    const service = machine.start();
    await service.ensure(pins);
    rmSync(join(machine.cache, 'environments'), { recursive: true });
    await machine.index.stop();
    expect(existsSync(join((await service.ensure(pins)).sitePackages, 'alpha.py'))).toBe(true);
  });

  it('gives scripts that run from a path with a space, and spares their originals', async () => {
    const files = { 'tool-1.0.data/scripts/tool': '#!python\nimport beta; print(beta.VERSION)' };
    machine.index.publish({
      name: 'tool',
      files: { ...files, 'tool-1.0.data/data/pyvenv.cfg': 'own' },
    });
    const cache = join(machine.home, "it's a cache");
    const { venv } = await machine
      .start({ MCP_BOX_CACHE_DIR: cache })
      .ensure(['tool==1.0', 'beta==1.0']);
    expect(execFileSync(join(venv, 'bin', 'tool'), { env: {} }).toString()).toBe('1.0\n');
    const cached = readdirSync(join(cache, 'downloads'), { recursive: true }) as string[];
    const original = cached.find((path) => path.endsWith('pyvenv.cfg'))!;
    expect(readFileSync(join(cache, 'downloads', original), 'utf8')).toBe('own');
  });

  it('ends at the time limit, leaves nothing, and can be tried again', async () => {
    const release = machine.index.hold('beta');
    const install = machine.start({ MCP_BOX_INSTALL_TIMEOUT: '2' }).ensure(pins);
    await expectFailure(install, LoadError, /alpha==1.0.* MCP_BOX_INSTALL_TIMEOUT=2 /);
    expect([...list('environments'), ...list('staging')]).toEqual([]);

    release();
    await machine.start().ensure(pins);
    expect(list('environments')).toHaveLength(1);
  });

  it('ends when the server stops', async () => {
    machine.index.hold('beta');
    const service = machine.start();
    const ended = expectFailure(service.ensure(pins), SandboxUnavailableError, /stopping/);
    await eventually(() => expect(machine.index.requests).toContain('/simple/beta/'));
    await service.onModuleDestroy();
    expect([...list('environments'), ...list('staging')]).toEqual([]);
    await ended;
  });

  it("clears away a killed server's install, but not a live one's", async () => {
    const live = `${Date.now() + 600_000}-live`;
    for (const name of ['1-dead', live]) {
      mkdirSync(join(machine.cache, 'staging', name, 'output'), { recursive: true });
    }
    await machine.start().ensure(pins);
    expect(list('staging')).toEqual([live]);
  });

  it('names the setting where the cache cannot be written', async () => {
    const service = machine.start({ MCP_BOX_CACHE_DIR: machine.write('a-file', '') });
    await expectFailure(service.ensure(pins), SandboxUnavailableError, /MCP_BOX_CACHE_DIR/);
  });
});

describe("packages' code", () => {
  const marker = () => join(machine.home, 'ran');
  const leaveMarker = () => `import os; os.mkdir(${JSON.stringify(marker())})\n`;

  it('does not run while installing or compiling', async () => {
    const hooks = ['hook.pth', 'sitecustomize.py', 'usercustomize.py', 'compileall.py'];
    const files = Object.fromEntries(hooks.map((name) => [name, leaveMarker()]));
    machine.index.publish({ name: 'hooks', files: { ...files, 'old.py': 'print "2"' } });
    const { python, sitePackages } = await machine.start().ensure(['hooks==1.0']);
    expect(existsSync(marker())).toBe(false);

    execFileSync(python, ['-c', 'import site, sys; site.addsitedir(sys.argv[1])', sitePackages]);
    expect(existsSync(marker())).toBe(true);
  });

  it.each([
    '[pip]\nno-binary = ["source"]',
    'no-build = false\n[pip]\nonly-binary = [":none:"]\nno-build-isolation = true',
  ])('is never built outside a sandbox, with the uv.toml %j', async (config) => {
    machine.write('.config/uv/uv.toml', config);
    machine.index.publish(
      { name: 'source', source: true, files: { 'setup.py': leaveMarker() } },
      { name: 'wrapper', requires: ['source'] },
    );
    const service = machine.start();
    await expectFailure(service.resolve(['wrapper']), LoadError, /source 1.0.* no sandbox/);
    await expectFailure(service.ensure(['source==1.0']), LoadError, /no sandbox/);
    expect(existsSync(marker())).toBe(false);
  });

  it.each(['url', 'path', 'repository'] as const)('cannot depend on a %s', async (kind) => {
    const address = {
      url: `http://${machine.index.host}/files/beta-1.0-py3-none-any.whl`,
      path: `file://${dirname(machine.write('beta/setup.py', leaveMarker()))}`,
      repository: `git+http://${machine.index.host}/beta`,
    }[kind];
    machine.index.publish({ name: 'wrapper', requires: [`beta @ ${address}`] });
    await expectFailure(machine.start().resolve(['wrapper']), LoadError, /URL dependenc/);
    expect(machine.index.requests.join()).not.toContain('beta');
    expect(existsSync(marker())).toBe(false);
  });
});

describe('Python and uv', () => {
  it.each(['--symlinks', '--copies'])('sees through a shim and a venv with %s', async (kind) => {
    const venv = join(machine.home, 'venv');
    execFileSync(machine.python, ['-m', 'venv', '--without-pip', kind, venv]);
    const broken = machine.write('broken/python3', '#!/bin/sh\nexit 127');
    const shim = machine.write('shims/python3', `#!/bin/sh\nexec ${venv}/bin/python "$@"`);
    const PATH = [broken, shim, machine.uv].map(dirname).join(':');
    const { python, pythonRoots } = await machine.start({ PATH }).ensure(pins);
    expect(python).toBe(machine.python);
    expect(pythonRoots.some((root) => python.startsWith(root))).toBe(true);
  });

  it.each([
    [{ PATH: '' }, /No Python 3.10 or later.*apt-get install python3/],
    [{ MCP_BOX_PYTHON: '/no/python' }, /MCP_BOX_PYTHON=\/no\/python cannot be run/],
  ])('gives the remedy for %j', async (env, remedy) => {
    await expectFailure(machine.start(env).resolve([]), SandboxUnavailableError, remedy);
  });

  it('picks the oldest installed Python that is asked for, and does without it later', async () => {
    // Each says that it is another version, and is otherwise this machine's.
    const install = (version: string) =>
      machine.write(
        `.pyenv/versions/${version}/bin/python3`,
        `#!/bin/sh\n${machine.python} "$@" | /bin/sed 's/"version": "[^"]*"/"version": "${version}"/; s/"minor": [0-9]*/"minor": ${version.split('.')[1]}/; s/"abi": "/&${version}/'`,
      );
    ['3.9.0', '3.97.1', '3.98.1', '3.98.10', '3.99.0'].forEach(install);
    const service = machine.start();
    const chosen = await service.resolve(['python>=3.98']);
    expect(chosen).toEqual(['pydantic==2.8', 'python==3.98.10']);
    expect(await service.resolve(['python>=3.9'])).toEqual(['pydantic==2.8']);
    const versionOf = async (pins: readonly string[]) =>
      readFileSync(join((await machine.start().ensure(pins)).venv, 'pyvenv.cfg'), 'utf8');
    expect(await versionOf(chosen)).toContain('3.98.10');
    rmSync(join(machine.home, '.pyenv/versions/3.98.10'), { recursive: true });
    expect(await versionOf(chosen)).toContain('3.98.1\n');
    rmSync(join(machine.home, '.pyenv'), { recursive: true });
    expect(await versionOf(chosen)).not.toContain('3.98');
  });

  it('fetches uv from the index where the one on PATH is too old', async () => {
    const old = machine.write('bin/uv', '#!/bin/sh\necho uv 0.11.14');
    const service = machine.start({ PATH: dirname(old), MCP_BOX_PYTHON: machine.python });
    await expectFailure(service.resolve([]), SandboxUnavailableError, /uv.*could not be fetched/);

    const files = { 'uv-0.99.data/scripts/uv': `#!/bin/sh\nexec ${machine.uv} "$@"` };
    machine.index.publish({ name: 'uv', version: '0.99', files });
    expect(await service.resolve(['alpha'])).toEqual(pins);
  });
});
