import 'reflect-metadata';
import { existsSync } from 'node:fs';
import { access, constants, mkdtemp, readdir, rm } from 'node:fs/promises';
import { createServer } from 'node:http';
import { tmpdir } from 'node:os';
import { dirname, join, resolve } from 'node:path';
import { Logger } from '@nestjs/common';
import type { Listen, Settings } from '../../config/settings';
import { loadSettings } from '../../config/settings.module';
import { Processes } from '../../hostops/ssh/processes.service';
import { listen } from '../../http/listener';
import { selectBackend } from '../../sandbox/backends/backends';
import { readInstallerSettings } from '../../sandbox/environments/installer-settings';
import { findInterpreter, type Interpreter } from '../../sandbox/environments/interpreter';
import { findNode } from '../../sandbox/environments/node/installation';
import { fetchUv, findUv, uvIn } from '../../sandbox/environments/uv';
import { encryptionWarnings } from '../../secrets/encryption/encryption-records';
import { Keyring } from '../../secrets/encryption/keyring';
import { openStore } from '../../storage/open-store';
import { findLocalServer } from '../client/local-server';
import { type Check, type Finding, sandboxFinding } from './check';

const PROBE_SECONDS = 60;
const DATABASE_WAIT_SECONDS = 2;

const deadline = (): AbortSignal => AbortSignal.timeout(PROBE_SECONDS * 1000);
const skipped = (detail: string): Promise<Finding> =>
  Promise.resolve({ status: 'skipped', detail });

/** Runs the server's own startup checks, with the settings that it would have here. */
export async function checkMachine(check: Check, address: Listen): Promise<void> {
  Logger.overrideLogger(false);
  const loading = loadSettings(resolve('.env'));
  if (!(await check('settings', async () => `the home is ${(await loading).home}`))) return;
  const settings = await loading;

  const backend = selectBackend(settings);
  const { remotePython } = backend;
  if (remotePython) {
    for (const name of ['python', 'uv', 'npm']) await check(name, () => skipped(remotePython));
  } else {
    const python = findInterpreter(settings.sandbox.python, process.env, deadline());
    const hasPython = await check('python', () =>
      python.then(({ path, minor }) => `3.${minor}, ${path}`),
    );
    await check('uv', async () =>
      hasPython ? probeUv(settings, await python) : skipped('needs Python'),
    );
    await check('npm', probeNpm);
  }
  await check('sandbox', async () => sandboxFinding(await backend.diagnose(settings)));
  await check('ssh', () => probeSsh(settings));
  await check('store', () => probeStore(settings));
  await check('ports', () => probePorts(settings, address));
}

async function probeUv({ paths }: Settings, python: Interpreter): Promise<string> {
  const cache = join(paths.cache, 'uv');
  const fetched = (await readdir(cache).catch(() => [])).map((name) => uvIn(join(cache, name)));
  const found = (await findUv(process.env, deadline())) ?? fetched.find((uv) => existsSync(uv));
  if (found) return found;
  const scratch = await mkdtemp(join(tmpdir(), 'mcp-box-doctor-'));
  try {
    const installer = await readInstallerSettings(process.env, python.roots);
    await fetchUv(python.path, installer, { scratch, output: join(scratch, 'uv') }, deadline());
    return 'not on PATH, but the server can fetch it';
  } finally {
    await rm(scratch, { recursive: true, force: true });
  }
}

/** Only npm packages and Node projects need it, so its absence is no failure. */
function probeNpm(): Promise<Finding | string> {
  return findNode(deadline()).then(
    ({ npm, npmVersion }) => `${npmVersion}, ${npm}`,
    (error: Error): Finding => ({ status: 'warning', detail: error.message }),
  );
}

async function probeSsh(settings: Settings): Promise<Finding | string> {
  if (!settings.gateway.toolsets.includes('hostops'))
    return skipped('MCP_BOX_TOOLSETS has no hostops');
  const { code, stderr } = await new Processes(settings).run('ssh', ['-V'], {
    timeoutSeconds: PROBE_SECONDS,
  });
  if (code === 0) return stderr.trim();
  throw new Error(`"ssh -V" failed. Reinstall the package openssh-client.\n${stderr}`);
}

async function probeStore(settings: Settings): Promise<Finding> {
  for (const directory of Object.values({ ...settings.paths })) await assertWritable(directory);
  const store = await openStore({
    ...settings,
    storage: { ...settings.storage, waitSeconds: DATABASE_WAIT_SECONDS },
  });
  try {
    const { uploads, problems } = await store.uploads.scan();
    const warnings = [...problems, ...(await encryptionWarnings(store, new Keyring(settings)))];
    const detail = [`${store.description}; uploads: ${uploads.length}`, ...warnings].join('\n');
    return { status: warnings.length > 0 ? 'warning' : 'ok', detail };
  } finally {
    await store.close();
  }
}

/** The server creates missing directories, so check the nearest one that exists. */
async function assertWritable(directory: string): Promise<void> {
  if (!existsSync(directory)) return assertWritable(dirname(directory));
  await access(`${directory}/.`, constants.W_OK).catch((cause: unknown) => {
    throw new Error(
      `This user cannot write in ${directory}. Change its owner, or set MCP_BOX_HOME.`,
      { cause },
    );
  });
}

async function probePorts(
  settings: Settings,
  { host, mcpPort, adminPort }: Listen,
): Promise<string> {
  const running = await findLocalServer([settings.home]);
  running?.agent.destroy();
  if (running?.url.port === String(adminPort))
    return `${mcpPort} and ${adminPort} are this home's running server`;
  for (const port of [mcpPort, adminPort]) {
    const server = createServer();
    try {
      await listen(server, host, port);
    } finally {
      await new Promise((closed) => server.close(closed));
    }
  }
  const elsewhere = running ? `; this home's server runs at ${running.url.origin}` : '';
  return `${mcpPort} and ${adminPort} are free on ${host}${elsewhere}`;
}
