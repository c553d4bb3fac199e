import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Logger } from '@nestjs/common';
import type { WorkerEnvironment } from '../../environments/venv';
import { spawnDetached } from '../../environments/processes';
import { type GuestProcess, type LaunchOptions, workerMemory } from '../../program';
import { BASIC_GUARANTEES, notEnforced } from '../capabilities';
import type { BackendDefinition, BackendServices } from '../sandbox-backend';
import { GUEST_STDIO, guestCommand, guestVariables, SupervisedGuest } from '../supervised-guest';

const IS_LINUX = process.platform === 'linux';
const START_WARNING =
  'SANDBOX_MODE=local runs uploads with no sandbox: they can do whatever this user can.';
const DOCTOR_WARNING =
  "SANDBOX_MODE=local runs uploads with this user's rights. Unset it for a sandbox.";

const logger = new Logger('LocalBackend');

/** Runs guests as plain child processes, with all the rights of the server's user. */
export const local: BackendDefinition = {
  name: 'local',
  enforces: BASIC_GUARANTEES,
  honours: IS_LINUX ? ['disk', 'memory'] : ['disk'],
  protectsServer: false,
  sharesClock: IS_LINUX,
  duplex: true,
  measuresMemory: IS_LINUX,
  inboxPath: (inbox) => inbox,
  isSelected: ({ sandbox }) => sandbox.mode === 'local',
  diagnose: () => ({ name: 'none', warnings: [DOCTOR_WARNING] }),
  create(services) {
    const { environments } = services;
    environments.runner = {
      start: (environment, options) => start(services, environment, options),
    };
    return {
      status: { name: local.name, warnings: [`${START_WARNING} ${notEnforced(local.enforces)}`] },
      resolve: (requirements, options) => environments.resolve(requirements, options),
      launch: async (pins, options) => start(services, await environments.forWorker(pins), options),
    };
  },
};

async function start(
  { settings, disks }: BackendServices,
  environment: WorkerEnvironment,
  { policy, variables, diskId, command, app, node }: LaunchOptions,
): Promise<GuestProcess> {
  const memory = workerMemory(policy, settings.limits);
  const appDirectory = await app?.();
  const runtime = await node?.();
  return disks.attach(diskId, async (data) => {
    const scratch = await mkdtemp(join(tmpdir(), 'mcp-box-worker-'));
    const layout = {
      ...environment,
      scratch,
      command,
      app: appDirectory,
      node: runtime?.directory,
    };
    try {
      const child = await spawnDetached(guestCommand(layout, { memory: memory.bytes }), {
        cwd: data ?? scratch,
        env: guestVariables(layout),
        stdio: [...GUEST_STDIO],
      });
      const guest = new SupervisedGuest(child, memory);
      void guest.ended.then(() => remove(scratch));
      guest.release(variables);
      return guest;
    } catch (error) {
      await remove(scratch);
      throw error;
    }
  });
}

async function remove(scratch: string): Promise<void> {
  await rm(scratch, { recursive: true, force: true }).catch((error: Error) =>
    logger.warn(`Could not remove a worker's scratch directory: ${error.message}`),
  );
}
