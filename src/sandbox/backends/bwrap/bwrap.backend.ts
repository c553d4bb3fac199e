import type { ChildProcess } from 'node:child_process';
import { Server } from 'node:net';
import { EgressProxy } from '../../egress/egress-proxy';
import { planForwards } from '../../egress/forwards';
import { StartGuard } from '../../environments/processes';
import { workerMemory } from '../../limits/worker-memory';
import type { GuestProcess, LaunchOptions } from '../../program';
import { SandboxUnavailableError } from '../../sandbox.errors';
import { GUARANTEES } from '../capabilities';
import type {
  BackendDefinition,
  BackendServices,
  BackendStatus,
  SandboxBackend,
} from '../sandbox-backend';
import { SupervisedGuest } from '../supervised-guest';
import { type Bubblewrap, GUEST_ID } from './bwrap-arguments';
import { type Probe, probeBubblewrap } from './bwrap-probe';
import { configureBwrap, listenInside, spawnBwrap, stderrOf } from './bwrap-process';
import { sandboxFor, type SandboxInputs } from './bwrap-sandbox';

/** Runs each guest in namespaces of its own, made by bubblewrap. */
export const bwrap: BackendDefinition = {
  name: 'bwrap',
  enforces: GUARANTEES,
  honours: ['secrets', 'grants', 'networkList', 'noNetwork', 'disk', 'memory', 'fresh'],
  protectsServer: true,
  sharesClock: true,
  duplex: true,
  isSelected: ({ sandbox }) => sandbox.mode === 'bwrap',
  diagnose: async () => statusOf(await probeBubblewrap()),
  create: async (services) => new BwrapBackend(await probeBubblewrap(), services),
};

function statusOf(probe: Probe): BackendStatus {
  const { problem } = probe;
  return { name: bwrap.name, problem, warnings: problem === undefined ? probe.warnings : [] };
}

class BwrapBackend implements SandboxBackend {
  readonly status: BackendStatus;
  private guard?: StartGuard;

  constructor(
    private readonly probe: Probe,
    private readonly services: BackendServices,
  ) {
    this.status = statusOf(probe);
  }

  async resolve(requirements: readonly string[]): Promise<readonly string[]> {
    this.workingBubblewrap();
    return this.services.environments.resolve(requirements);
  }

  async launch(pins: readonly string[], options: LaunchOptions): Promise<GuestProcess> {
    const binary = this.workingBubblewrap();
    const environment = await this.services.environments.ensure(pins);
    const guestDirectory = await this.services.guestFiles.directoryFor(environment.python);
    const forwards = planForwards(options.policy.network);
    const start = (data?: string): Promise<GuestProcess> =>
      this.start(binary, { environment, guestDirectory, options, forwards, data });
    return this.services.disks.attach(options.diskId, start, binary.setpriv ? GUEST_ID : undefined);
  }

  private async start(binary: Bubblewrap, inputs: SandboxInputs): Promise<GuestProcess> {
    const { limits } = this.services.settings;
    const { policy, variables } = inputs.options;
    const sandbox = sandboxFor(inputs, this.services.settings);
    const guard = (this.guard ??= new StartGuard());
    const child = await spawnBwrap(binary, sandbox);
    const group = child.pid as number;
    guard.add(group);
    const guest = new SupervisedGuest(child, workerMemory(policy, limits));
    // Node discards a child's unread output as soon as it has exited.
    const stderr = new Promise<string>((resolve) =>
      child.prependOnceListener('exit', () => resolve(guest.isReleased ? '' : stderrOf(child))),
    );
    const timer = setTimeout(() => guest.kill(), limits.importSeconds * 1000);
    try {
      const [listener, pid] = await Promise.all([
        listenerOf(child),
        configureBwrap(binary, sandbox, child),
      ]);
      if (!listener || !pid) throw new Error((await stderr) || `it ${await guest.ended}`);
      const dial = this.services.dialer.forPolicy(policy.network);
      const proxy = new EgressProxy(listener, dial, limits.workerConnections);
      void guest.ended.then(() => proxy.close());
      const host = { python: inputs.environment.python, guest: inputs.guestDirectory };
      await listenInside(pid, inputs.forwards, host, (port, { target }) =>
        proxy.forward(port, target),
      );
      guest.release(variables);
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
}

/** The socket that start.py opens inside the sandbox, or nothing if it ends before that. */
function listenerOf(child: ChildProcess): Promise<Server | undefined> {
  return new Promise((resolve) => {
    child.once('message', (_, handle) => resolve(handle instanceof Server ? handle : undefined));
    child.once('exit', () => resolve(undefined));
  });
}
