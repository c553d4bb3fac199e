import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { tempDirectory } from '../../../../test/support/box';
import { type E2bStandIn, startE2b } from '../../../../test/support/e2b';
import { eventually } from '../../../../test/support/eventually';
import { startGitServer } from '../../../../test/support/git-server';
import { type PackageIndex, startPackageIndex } from '../../../../test/support/package-index';
import { projectFiles, sdist } from '../../../../test/support/source-project';
import { readSettings } from '../../../config/settings';
import { LoadError } from '../../sandbox.errors';
import { E2bBackend } from './e2b.backend';
import { e2bCloud } from './e2b.definition';

async function backendFor(env) {
  const settings = readSettings(env);
  return new E2bBackend(settings, await e2bCloud.diagnose(settings));
}

let e2b: E2bStandIn;
let backend: E2bBackend;

beforeEach(async () => {
  e2b = await startE2b();
  backend = await backendFor(e2b.env('self-hosted'));
});
afterEach(async () => {
  await backend.close();
  await e2b.stop();
});

it("carries a guest's own requests, and the variables of its launch", async () => {
  const secret = `it's "quoted"\n`;
  const guest = await backend.launch(await backend.resolve([]), {
    policy: {},
    variables: { SECRET: secret },
  });
  const lines = createInterface(guest.channel)[Symbol.asyncIterator]();
  const next = async () => JSON.parse((await lines.next()).value);
  const send = (message: object) => guest.channel.write(`${JSON.stringify(message)}\n`);
  const code = `
import json, os
asks = [{"id": n, "method": "ask", "params": os.environ["SECRET"]} for n in (1, 2)]
os.write(3, "".join(json.dumps(ask) + "\\n" for ask in asks).encode())
answers = open(3, closefd=False)
print([json.loads(answers.readline())["result"] for _ in asks])
`;
  send({ id: 1, method: 'box/load', params: { name: 'asks', code, resultLimit: {}, threads: 1 } });
  expect(await next()).toEqual({ id: 1, method: 'ask', params: secret });
  send({ id: 1, result: 'one' });
  expect(await next()).toMatchObject({ id: 2, method: 'ask' });
  setImmediate(send, { id: 2, result: 'two' });
  expect(await next()).toMatchObject({ id: 1, result: {} });
  expect(String((await once(guest.stdout, 'data'))[0])).toBe("['one', 'two']\n");
});

it('says what to set when neither form is configured', async () => {
  const unset = await backendFor({ ...e2b.env('cloud'), E2B_API_KEY: undefined });
  await expect(unset.resolve([])).rejects.toThrow('needs E2B_API_KEY for the cloud, or');
});

describe('requirements', () => {
  let index: PackageIndex;
  let cache: string;

  beforeEach(async () => {
    index = await startPackageIndex();
    index.publish({ name: 'alpha' });
    cache = tempDirectory();
    const pip = { PIP_INDEX_URL: index.url, PIP_CONFIG_FILE: '/dev/null', PIP_NO_CACHE_DIR: '1' };
    e2b.kernelEnv = {
      PATH: process.env.PATH,
      HOME: process.env.HOME,
      XDG_CACHE_HOME: cache,
      ...pip,
    };
  });
  afterEach(async () => {
    await index.stop();
    rmSync(cache, { recursive: true });
  });

  it('are installed once for kernels that share a machine', async () => {
    await Promise.all([
      backend.launch(['alpha==1.0'], { policy: {}, variables: {} }),
      backend.launch(['alpha==1.0'], { policy: {}, variables: {} }),
    ]);
    expect(index.requests.filter((path) => path.endsWith('.whl'))).toHaveLength(1);
  });

  it("that do not exist are the upload's fault, and leave no kernel", async () => {
    const error = await backend.resolve(['absent']).catch((error: Error) => error);
    expect(error).toBeInstanceOf(LoadError);
    expect(String(error)).toContain('No matching distribution found for absent');
    expect(e2b.kernels).toBe(0);
  });

  it('leave no kernel when the server stops during their install', async () => {
    const launch = backend
      .launch(['alpha==1.0'], { policy: {}, variables: {} })
      .catch((error: Error) => error.message);
    await eventually(() => expect(e2b.kernels).toBe(1));
    await backend.close();
    expect(e2b.kernels).toBe(0);
    expect(await launch).toContain('The server is stopping');
  });

  describe('under network rules', () => {
    const options = { policy: { network: 'none' }, variables: { SECRET: 'x' } } as const;
    /** Python that notes in which sandbox it runs, and whether it sees the secret. */
    const note = () =>
      `import os; open("${cache}/ran", "a").write(os.environ["TMPDIR"] + os.environ.get("SECRET", "") + "\\n")`;

    beforeEach(async () => {
      backend = await backendFor(e2b.env('cloud'));
    });

    it('are downloaded before the rules are set, and built in another sandbox', async () => {
      // Larger than one chunk of the copy, even when compressed.
      const onBuild = `${note()}\nfiles["large.txt"] = os.urandom(3 << 20).hex()`;
      index.publish(sdist({ name: 'from_source', onBuild }));
      const git = await startGitServer();
      const commit = git.commit('repo', projectFiles({ name: 'from_git', onBuild: note() }));
      let worker = '';
      let fetchedBefore: string[] = [];
      e2b.onNetworkUpdate = (_, { directory }) => {
        [worker, fetchedBefore] = [directory, index.requests.splice(0)];
        return 204;
      };
      const pins = ['alpha==1.0', 'from-source==1.0', `from-git @ ${git.url('repo')}@${commit}`];
      await backend.launch(pins, options).finally(git.stop);

      expect(fetchedBefore.filter((path) => path.startsWith('/files'))).toContain(
        '/files/alpha-1.0-py3-none-any.whl',
      );
      expect(fetchedBefore.join()).not.toContain('.zip');
      expect(index.requests.join()).not.toContain('alpha');
      const builders = new Set(readFileSync(join(cache, 'ran'), 'utf8').trim().split('\n'));
      expect([...builders]).toEqual([expect.stringMatching(/e2b-kernel-\w{6}$/)]);
      expect(builders).not.toContain(worker);
      expect(e2b.kernels).toBe(1);
      const installed = execFileSync('find', [
        worker,
        '-path',
        '*/site-packages/*',
        '-type',
        'f',
        '-printf',
        '%f %s\n',
      ]);
      expect(String(installed).split('\n')).toEqual(
        expect.arrayContaining([
          'alpha.py 16',
          'from_source.py 16',
          'from_git.py 16',
          `large.txt ${6 << 20}`,
        ]),
      );
    });

    it('leave no sandbox where a build fails', async () => {
      index.publish(sdist({ name: 'broken', onBuild: 'raise SystemExit("no compiler")' }));
      await expect(backend.launch(['broken==1.0'], options)).rejects.toThrow(
        /Cannot build broken==1.0.*no compiler/s,
      );
      expect(e2b.kernels).toBe(0);
    });

    it('are not installed where the rules cannot be set', async () => {
      e2b.onNetworkUpdate = () => 500;
      await expect(backend.launch(['alpha==1.0'], options)).rejects.toThrow(
        "The policy's network rules could not be set",
      );
      expect(e2b.kernels).toBe(0);
    });
  });
});
