import type { ChildProcess } from 'node:child_process';
import { Server } from 'node:net';
import type { Settings } from '../../config/settings';
import type { EgressDialer } from '../egress/egress-dialer.service';
import { EgressProxy } from '../egress/egress-proxy';
import type { EnvironmentsService } from '../environments/environments.service';
import type { PythonEnvironment } from '../environments/python-environment';
import { SandboxUnavailableError } from '../sandbox.errors';
import type { Bubblewrap, Sandbox } from './bwrap-arguments';
import type { Probe } from './bwrap-probe';
import { complaintOf, configureBwrap, spawnBwrap } from './bwrap-process';
import { guestCommand, guestVariables } from './guest-command';
import type { GuestFiles } from './guest-files.service';
import { certificateVariables, pythonMounts, serverDirectories, systemMounts } from './host-view';
import { type Mount, planMounts } from './mounts';
import {
  type BackendStatus,
  CHILD_PROCESS_TRAITS,
  type GuestProcess,
  SandboxBackend,
} from './sandbox-backend';
import { StartGuard } from './start-guard';
import { SupervisedGuest } from './supervised-guest';

const INSIDE = { guest: '/box/guest', sitePackages: '/box/site-packages', scratch: '/tmp' };
const PROXY_PORT = 3128;
const PROXY_VARIABLES = Object.fromEntries(
  ['http_proxy', 'https_proxy', 'HTTP_PROXY', 'HTTPS_PROXY'].map((name) => [
    name,
    `http://127.0.0.1:${PROXY_PORT}`,
  ]),
);

/** Runs each guest in namespaces of its own, made by bubblewrap. */
export class BwrapBackend extends SandboxBackend {
  readonly traits = CHILD_PROCESS_TRAITS;
  readonly status: BackendStatus;
  private guard?: StartGuard;

  constructor(
    private readonly probe: Probe,
    private readonly settings: Settings,
    private readonly environments: EnvironmentsService,
    private readonly guestFiles: GuestFiles,
    private readonly dialer: EgressDialer,
  ) {
    super();
    this.status =
      probe.problem === undefined
        ? { name: 'bwrap', warnings: probe.warnings }
        : { name: 'bwrap', warnings: [], problem: probe.problem };
  }

  async resolve(requirements: readonly string[]): Promise<readonly string[]> {
    this.workingBubblewrap();
    return this.environments.resolve(requirements);
  }

  async launch(pins: readonly string[]): Promise<GuestProcess> {
    const bwrap = this.workingBubblewrap();
    const { limits } = this.settings;
    const sandbox = await this.sandboxFor(await this.environments.ensure(pins));
    const guard = (this.guard ??= new StartGuard());
    const child = await spawnBwrap(bwrap, sandbox);
    const group = child.pid as number;
    guard.add(group);
    const guest = new SupervisedGuest(child, limits.workerMemoryBytes);
    // Node discards a child's unread output as soon as it has exited.
    const complaint = new Promise<string>((resolve) =>
      child.prependOnceListener('exit', () => resolve(guest.isReleased ? '' : complaintOf(child))),
    );
    const timer = setTimeout(() => guest.kill(), limits.importSeconds * 1000);
    try {
      const [listener] = await Promise.all([
        listenerOf(child),
        configureBwrap(bwrap, sandbox, child),
      ]);
      if (!listener) throw new Error((await complaint) || `it ${await guest.ended}`);
      const proxy = new EgressProxy(listener, this.dialer, limits.workerConnections);
      void guest.ended.then(() => proxy.close());
      guest.release();
      return guest;
    } catch (error) {
      guest.kill();
      await guest.ended;
      throw new SandboxUnavailableError(`The sandbox did not start: ${(error as Error).message}`);
    } finally {
      clearTimeout(timer);
      guard.delete(group);
    }
  }

  private workingBubblewrap(): Bubblewrap {
    if (this.probe.problem !== undefined) throw new SandboxUnavailableError(this.probe.problem);
    return this.probe.bwrap;
  }

  private async sandboxFor(environment: PythonEnvironment): Promise<Sandbox> {
    const { python, pythonRoots, sitePackages } = environment;
    const { limits, paths } = this.settings;
    const layout = { ...INSIDE, python };
    const visible: Mount[] = [
      ...systemMounts(),
      ...pythonMounts(pythonRoots),
      { kind: 'bind', path: INSIDE.guest, source: await this.guestFiles.directoryFor(python) },
      { kind: 'bind', path: INSIDE.sitePackages, source: sitePackages },
    ];
    return {
      mounts: planMounts(visible, serverDirectories(paths)),
      tmpBytes: limits.workerTmpBytes,
      variables: { ...guestVariables(layout), ...certificateVariables(), ...PROXY_VARIABLES },
      command: guestCommand(layout, {
        backend: 'bwrap',
        memory: limits.workerMemoryBytes,
        processes: limits.workerProcesses,
        tmp: limits.workerTmpBytes,
        proxy_port: PROXY_PORT,
      }),
    };
  }
}

/** The socket that start.py opens inside the sandbox, or nothing if it ends before that. */
function listenerOf(child: ChildProcess): Promise<Server | undefined> {
  return new Promise((resolve) => {
    child.once('message', (_, handle) => resolve(handle instanceof Server ? handle : undefined));
    child.once('exit', () => resolve(undefined));
  });
}
