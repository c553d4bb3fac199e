import { readFileSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import { packages, pins, useMachine } from '../../../test/support/environments';
import { type PackageIndex, startPackageIndex } from '../../../test/support/package-index';
import { SandboxUnavailableError } from '../sandbox.errors';

const machine = useMachine();
let other: PackageIndex;

async function startOther(options = {}) {
  other = await startPackageIndex(options);
  other.publish(...packages, { name: 'gamma' });
}
afterEach(() => other?.stop());

const resolveGamma = (env = {}) => machine.start(env).resolve(['gamma']);
const gamma = ['gamma==1.0', 'pydantic==2.8'];

describe('an index is found through', () => {
  beforeEach(() => startOther());

  it.each(['PIP_EXTRA_INDEX_URL', 'UV_DEFAULT_INDEX', 'UV_INDEX_URL', 'UV_INDEX'])(
    '%s',
    async (name) => {
      expect(await resolveGamma({ [name]: other.url })).toEqual(gamma);
    },
  );

  it('pip.conf', async () => {
    machine.write('.config/pip/pip.conf', `[install]\nextra-index-url =\n  ${other.url}`);
    expect(await resolveGamma({ PIP_CONFIG_FILE: undefined })).toEqual(gamma);
  });

  it.each(['index-url = "URL"', '[[index]]\nurl = "URL"\ndefault = true'])(
    "the uv.toml %j, which wins over pip's",
    async (config) => {
      machine.write('.config/uv/uv.toml', config.replace('URL', other.url));
      expect(await resolveGamma({ PIP_NO_INDEX: '1' })).toEqual(gamma);
      expect(machine.index.requests).toEqual([]);
    },
  );

  it('find-links with no-index, where a directory is missing', async () => {
    const service = machine.start({
      PIP_FIND_LINKS: `~/gone ${other.directory}`,
      PIP_NO_INDEX: 'yes',
    });
    await service.ensure(await service.resolve(['gamma']));
    expect(machine.index.requests).toEqual([]);
  });

  it("pip's proxy", async () => {
    expect(await resolveGamma({ PIP_PROXY: other.host })).toEqual(gamma);
    expect(other.requests).toContain(`${machine.index.url}/gamma/`);
  });
});

describe("the system's and the user's uv.toml", () => {
  const write = (system: string, user: string) => {
    machine.write('.config/uv/uv.toml', user);
    const first = dirname(dirname(machine.write('first/uv/uv.toml', system)));
    return { XDG_CONFIG_DIRS: `${first}:${machine.home}/second` };
  };

  it.each([
    '[[index]]\nurl = "URL"',
    'extra-index-url = ["URL"]',
    '[pip]\nextra-index-url = ["URL"]',
  ])('are joined, so that a public namesake does not win over %j', async (system) => {
    await startOther();
    machine.index.publish({ name: 'gamma', version: '9.0' });
    const mine = `${other.url.replace('simple', 'mine')}`;
    const user = `extra-index-url = ["${mine}"]\n[[index]]\nurl = "${mine}"`;
    expect(await resolveGamma(write(system.replace('URL', other.url), user))).toEqual(gamma);
    expect(other.requests).toContain('/mine/gamma/');
  });

  it("are only two: the first of the system's counts", async () => {
    machine.write('second/uv/uv.toml', 'no-index = true');
    expect(await machine.start(write('', '')).resolve(['alpha'])).toEqual(pins);
  });

  it("may both name an index and a default, and then the user's count", async () => {
    await startOther();
    const entries = (url: string) =>
      `[[index]]\nname = "corp"\nurl = "${url}"\n[[index]]\nurl = "${url}"\ndefault = true`;
    expect(await resolveGamma(write(entries(machine.index.url), entries(other.url)))).toEqual(
      gamma,
    );
    expect(machine.index.requests).toEqual([]);
  });

  it("keep an index's options", async () => {
    await startOther({ login: 'me:hunter2' });
    machine.index.publish({ name: 'gamma' });
    const index = `[[index]]\nurl = "${other.url}"\n`;
    await expect(resolveGamma(write(index, ''))).rejects.toThrow('401');
    await expect(resolveGamma(write(`${index}authenticate = "always"`, ''))).rejects.toThrow(
      /Missing credentials/i,
    );
    expect(await resolveGamma(write(`${index}ignore-error-codes = [401]`, ''))).toEqual(gamma);
  });

  it('give a flat index beside the file its place before the main one', async () => {
    await startOther();
    machine.index.publish({ name: 'gamma', version: '9.0' });
    const url = relative(join(machine.home, '.config/uv'), other.directory);
    const env = write('', `[[index]]\nurl = "${url}"\nformat = "flat"`);
    expect(await resolveGamma(env)).toEqual(gamma);
  });
});

it('ignores project files around the cache, and variables that change an install', async () => {
  machine.write('project/uv.toml', 'no-index = true');
  machine.write(
    'project/pyproject.toml',
    '[tool.uv]\noverride-dependencies = ["beta==9"]\n[tool.uv.workspace]\nmembers = ["**"]',
  );
  machine.write('project/.python-version', '2.7');
  const service = machine.start({ UV_OVERRIDE: machine.write('overrides.txt', 'beta==9') });
  expect(await service.resolve(['alpha'])).toEqual(pins);
});

it('gives plain pins whatever output uv.toml asks for', async () => {
  const options = ['generate-hashes', 'emit-index-url', 'universal', 'no-strip-extras'];
  machine.write('.config/uv/uv.toml', `[pip]\n${options.join(' = true\n')} = true`);
  expect(await machine.start().resolve(['alpha[x]', 'absent; os_name == "nt"'])).toEqual(pins);
});

describe('a private authority', () => {
  beforeEach(() => startOther({ tls: true }));

  it('is refused unless it is set', async () => {
    const resolving = resolveGamma({ PIP_INDEX_URL: other.url });
    await expect(resolving).rejects.toThrow(/index cannot be read[^]*certificate/);
    await expect(resolving).rejects.toBeInstanceOf(SandboxUnavailableError);
  });

  it.each(['PIP_CERT', 'REQUESTS_CA_BUNDLE', 'SSL_CERT_FILE'])('is trusted by %s', async (name) => {
    expect(await resolveGamma({ PIP_INDEX_URL: other.url, [name]: other.certificate })).toEqual(
      gamma,
    );
  });

  it('is not needed for a trusted host', async () => {
    expect(await resolveGamma({ PIP_INDEX_URL: other.url, PIP_TRUSTED_HOST: other.host })).toEqual(
      gamma,
    );
  });
});

describe('credentials', () => {
  beforeEach(() => startOther({ login: 'me:hunter2' }));
  const login = (text: string) => other.url.replace('//', `//${text}@`);

  it("reach the index but no argument list, and the server's own do not reach uv", async () => {
    const log = join(machine.home, 'calls');
    const uv = machine.write(
      'bin/uv',
      `#!/bin/sh\n[ "$1" = pip ] && echo "$* $DB_PASSWORD" >> ${log}\nexec ${machine.uv} "$@"`,
    );
    const service = machine.start({
      PATH: dirname(uv),
      MCP_BOX_PYTHON: machine.python,
      PIP_INDEX_URL: login('me:hunter2'),
      DB_PASSWORD: 'hunter2',
    });
    expect(await service.resolve(['gamma'])).toEqual(gamma);
    await service.ensure(gamma);
    expect(readFileSync(log, 'utf8')).toMatch(/compile[^]*install/);
    expect(readFileSync(log, 'utf8')).not.toContain('hunter2');
  });

  it("are found by an index's name", async () => {
    machine.write('.config/uv/uv.toml', `[[index]]\nname = "corp"\nurl = "${other.url}"`);
    const env = { UV_INDEX_CORP_USERNAME: 'me', UV_INDEX_CORP_PASSWORD: 'hunter2' };
    expect(await resolveGamma(env)).toEqual(gamma);
  });

  it('reach no error', async () => {
    const PIP_INDEX_URL = `${login('secret:secret')}/secret`;
    const { message } = await resolveGamma({ PIP_INDEX_URL }).catch((error) => error);
    expect(message).toMatch(/401/);
    expect(message).not.toContain('secret');
  });
});
