import { once } from 'node:events';
import { rmSync } from 'node:fs';
import { createInterface } from 'node:readline';
import { tempDirectory } from '../../../../test/support/box';
import { type E2bStandIn, startE2b } from '../../../../test/support/e2b';
import { eventually } from '../../../../test/support/eventually';
import { type PackageIndex, startPackageIndex } from '../../../../test/support/package-index';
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
});
