import type { ChildProcess } from 'node:child_process';
import { Server } from 'node:net';
import type { Settings } from '../../../config/settings';
import type { EgressDialer } from '../../egress/egress-dialer.service';
import { EgressProxy } from '../../egress/egress-proxy';
import { planForwards } from '../../egress/forwards';
import type { EnvironmentsService } from '../../environments/environments.service';
import type { GuestFiles } from '../../environments/guest-files.service';
import { StartGuard } from '../../environments/start-guard';
import type { DisksService } from '../../limits/disks.service';
import { workerMemory } from '../../limits/worker-memory';
import type { Terms } from '../../program';
import { SandboxUnavailableError } from '../../sandbox.errors';
import {
  type BackendStatus,
  CHILD_PROCESS_TRAITS,
  type GuestProcess,
  SandboxBackend,
} from '../sandbox-backend';
import { SupervisedGuest } from '../supervised-guest';
import { type Bubblewrap, GUEST_ID } from './bwrap-arguments';
import { listenInside } from './bwrap-forwards';
import type { Probe } from './bwrap-probe';
import { complaintOf, configureBwrap, spawnBwrap } from './bwrap-process';
import { type Order, sandboxFor } from './bwrap-sandbox';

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
    private readonly disks: DisksService,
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

  async launch(pins: readonly string[], terms: Terms): Promise<GuestProcess> {
    const bwrap = this.workingBubblewrap();
    const environment = await this.environments.ensure(pins);
    const guestDirectory = await this.guestFiles.directoryFor(environment.python);
    const forwards = planForwards(terms.policy.network);
    const start = (data?: string): Promise<GuestProcess> =>
      this.start(bwrap, { environment, guestDirectory, terms, forwards, data });
    if (terms.diskId === undefined) return start();
    return this.disks.lend(terms.diskId, start, bwrap.setpriv ? GUEST_ID : undefined);
  }

  private async start(bwrap: Bubblewrap, order: Order): Promise<GuestProcess> {
    const { limits } = this.settings;
    const { policy, variables } = order.terms;
    const sandbox = sandboxFor(order, this.settings);
    const guard = (this.guard ??= new StartGuard());
    const child = await spawnBwrap(bwrap, sandbox);
    const group = child.pid as number;
    guard.add(group);
    const guest = new SupervisedGuest(child, workerMemory(policy, limits));
    // Node discards a child's unread output as soon as it has exited.
    const complaint = new Promise<string>((resolve) =>
      child.prependOnceListener('exit', () => resolve(guest.isReleased ? '' : complaintOf(child))),
    );
    const timer = setTimeout(() => guest.kill(), limits.importSeconds * 1000);
    try {
      const [listener, pid] = await Promise.all([
        listenerOf(child),
        configureBwrap(bwrap, sandbox, child),
      ]);
      if (!listener || !pid) throw new Error((await complaint) || `it ${await guest.ended}`);
      const dial = this.dialer.under(policy.network);
      const proxy = new EgressProxy(listener, dial, limits.workerConnections);
      void guest.ended.then(() => proxy.close());
      const host = { python: order.environment.python, guest: order.guestDirectory };
      await listenInside(pid, order.forwards, host, (port, { target }) =>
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
