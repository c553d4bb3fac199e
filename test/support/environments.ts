import { mkdirSync, mkdtempSync, readdirSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { Logger } from '@nestjs/common';
import { readSettings } from '../../src/config/settings';
import { EnvironmentsService } from '../../src/sandbox/environments/environments.service';
import { findUv, uvIn } from '../../src/sandbox/environments/uv';
import { type PackageIndex, startPackageIndex } from './package-index';

const SHARED_CACHE = join(__dirname, '..', '..', 'node_modules', '.cache', 'mcp-box-tests');

/** The Python and the uv that a Box would use here. */
export async function realTools() {
  Logger.overrideLogger(false);
  const service = new EnvironmentsService(readSettings({ MCP_BOX_CACHE_DIR: SHARED_CACHE }));
  const { python } = await service.ensure(await service.resolve([]));
  const uv =
    (await findUv(process.env, new AbortController().signal)) ??
    uvIn(join(SHARED_CACHE, 'uv', readdirSync(join(SHARED_CACHE, 'uv'))[0]!));
  return { python, uv };
}

/** Gives each test a machine of its own: an empty home and cache, Python, uv and a local index. */
export function useMachine() {
  const realEnv = process.env;
  const root = mkdtempSync(join(tmpdir(), 'environments-'));
  const machine = {
    home: '',
    cache: '',
    python: '',
    uv: '',
    index: undefined as unknown as PackageIndex,
    /** A new service, as a new server process would have. Its variables replace the last one's. */
    start(env: Record<string, string | undefined> = {}) {
      process.env = {
        HOME: machine.home,
        PATH: join(root, 'bin'),
        MCP_BOX_CACHE_DIR: machine.cache,
        PIP_INDEX_URL: machine.index.url,
        UV_HTTP_RETRIES: '0',
        PIP_CONFIG_FILE: '/dev/null',
        ...env,
      };
      return new EnvironmentsService(readSettings(process.env));
    },
    write(path: string, text: string) {
      const file = join(machine.home, path);
      mkdirSync(dirname(file), { recursive: true });
      writeFileSync(file, text, { mode: 0o755 });
      return file;
    },
  };

  beforeAll(async () => {
    Object.assign(machine, await realTools());
    mkdirSync(join(root, 'bin'));
    symlinkSync(machine.python, join(root, 'bin', 'python3'));
    symlinkSync(machine.uv, join(root, 'bin', 'uv'));
  });

  beforeEach(async () => {
    machine.home = mkdtempSync(join(root, 'home-'));
    machine.cache = join(machine.home, 'project', 'cache');
    machine.index = await startPackageIndex();
    machine.index.publish(...packages);
  });

  afterEach(async () => {
    process.env = realEnv;
    await machine.index.stop();
  });

  afterAll(() => rmSync(root, { recursive: true, force: true }));
  return machine;
}

export const packages = [
  { name: 'pydantic', version: '2.8' },
  { name: 'alpha', requires: ['beta'] },
  { name: 'beta' },
];
export const pins = ['alpha==1.0', 'beta==1.0', 'pydantic==2.8'];
