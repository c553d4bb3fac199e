import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Logger } from '@nestjs/common';
import type { Settings } from '../../../config/settings';
import type { EnvironmentsService } from '../../environments/environments.service';
import type { GuestFiles } from '../../environments/guest-files.service';
import type { PythonEnvironment } from '../../environments/python-environment';
import { spawnDetached } from '../../environments/spawn-detached';
import type { DisksService } from '../../limits/disks.service';
import { workerMemory } from '../../limits/worker-memory';
import type { Terms } from '../../program';
import { notEnforcedBy } from '../enforcement';
import { guestCommand, guestVariables } from '../guest-command';
import {
  type BackendStatus,
  CHILD_PROCESS_TRAITS,
  type GuestProcess,
  SandboxBackend,
} from '../sandbox-backend';
import { GUEST_STDIO, SupervisedGuest } from '../supervised-guest';

/** Runs guests as plain child processes, with all the rights of the server's user. */
export class LocalBackend extends SandboxBackend {
  private readonly logger = new Logger('LocalBackend');

  readonly traits = CHILD_PROCESS_TRAITS;
  readonly status: BackendStatus = {
    name: 'local',
    warnings: [
      'SANDBOX_MODE=local runs uploads with no sandbox: they can do whatever this user can. ' +
        `Not enforced: ${notEnforcedBy('local').join(', ')}.`,
    ],
  };

  constructor(
    private readonly settings: Settings,
    private readonly environments: EnvironmentsService,
    private readonly guestFiles: GuestFiles,
    private readonly disks: DisksService,
  ) {
    super();
  }

  resolve(requirements: readonly string[]): Promise<readonly string[]> {
    return this.environments.resolve(requirements);
  }

  async launch(pins: readonly string[], terms: Terms): Promise<GuestProcess> {
    const environment = await this.environments.ensure(pins);
    const start = (data?: string): Promise<GuestProcess> => this.start(environment, terms, data);
    return terms.diskId === undefined ? start() : this.disks.lend(terms.diskId, start);
  }

  private async start(
    { python, sitePackages }: PythonEnvironment,
    { policy, variables }: Terms,
    data?: string,
  ): Promise<GuestProcess> {
    const guestDirectory = await this.guestFiles.directoryFor(python);
    const scratch = await mkdtemp(join(tmpdir(), 'mcp-box-worker-'));
    const layout = { python, sitePackages, scratch, guest: guestDirectory };
    const memory = workerMemory(policy, this.settings.limits);
    const command = guestCommand(layout, { backend: 'local', memory: memory.bytes });
    try {
      const child = await spawnDetached(command, {
        cwd: data ?? scratch,
        env: guestVariables(layout),
        stdio: [...GUEST_STDIO],
      });
      const guest = new SupervisedGuest(child, memory);
      void guest.ended.then(() => this.remove(scratch));
      guest.release(variables);
      return guest;
    } catch (error) {
      await this.remove(scratch);
      throw error;
    }
  }

  private async remove(scratch: string): Promise<void> {
    await rm(scratch, { recursive: true, force: true }).catch((error: Error) =>
      this.logger.warn(`Could not remove a worker's scratch directory: ${error.message}`),
    );
  }
}
