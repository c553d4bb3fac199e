import type { Settings } from '../../../config/settings';
import { EgressProxy } from '../../egress/egress-proxy';
import { hostsLines, planForwards, proxyPortBeside } from '../../egress/network-rule';
import type { WorkerEnvironment } from '../../environments/environments.service';
import { StartGuard } from '../../environments/processes';
import {
  type ForkServerProcess,
  type GuestProcess,
  type LaunchOptions,
  type Policy,
  workerMemory,
} from '../../program';
import { SandboxUnavailableError } from '../../sandbox.errors';
import { GUARANTEES } from '../capabilities';
import type { BackendDefinition, BackendServices, SandboxBackend } from '../sandbox-backend';
import { guestCommand, guestVariables } from '../supervised-guest';
import { BwrapGuest } from './bwrap-guest';
import { type Probe, probeBubblewrap } from './bwrap-probe';
import {
  type Bubblewrap,
  configureBwrap,
  GUEST_ID,
  listenInside,
  type Sandbox,
  spawnBwrap,
  stderrOf,
} from './bwrap-process';
import { BwrapForkServer, FORKS_PER_SANDBOX } from './forks';
import { certificateVariables, clearOfData, INSIDE, workerMounts } from './mounts';

const INBOX = '/box/files';

/** Runs each guest in namespaces of its own, made by bubblewrap. */
export const bwrap: BackendDefinition = {
  name: 'bwrap',
  enforces: GUARANTEES,
  honours: ['secrets', 'grants', 'networkList', 'noNetwork', 'disk', 'memory', 'fresh'],
  protectsServer: true,
  sharesClock: true,
  duplex: true,
  measuresMemory: true,
  inboxPath: () => INBOX,
  isSelected: ({ sandbox }) => sandbox.mode === 'bwrap',
  diagnose: probeBubblewrap,
  create: async (services) => new BwrapBackend(await probeBubblewrap(), services),
};

class BwrapBackend implements SandboxBackend {
  readonly forksPerServer = FORKS_PER_SANDBOX;
  private guard?: StartGuard;

  constructor(
    readonly status: Probe,
    private readonly services: BackendServices,
  ) {}

  async resolve(requirements: readonly string[]): Promise<readonly string[]> {
    this.workingBubblewrap();
    return this.services.environments.resolve(requirements);
  }

  async launch(pins: readonly string[], options: LaunchOptions): Promise<GuestProcess> {
    return this.launchSandbox(pins, options, 0);
  }

  async launchForkServer(
    pins: readonly string[],
    options: LaunchOptions,
  ): Promise<ForkServerProcess> {
    const guest = await this.launchSandbox(pins, options, FORKS_PER_SANDBOX);
    const memory = workerMemory(options.policy, this.services.settings.limits);
    return new BwrapForkServer(guest, memory);
  }

  private async launchSandbox(
    pins: readonly string[],
    options: LaunchOptions,
    forks: number,
  ): Promise<BwrapGuest> {
    const owner = this.workingBubblewrap().setpriv ? GUEST_ID : undefined;
    const environment = await this.services.environments.forWorker(pins);
    const start = (data?: string): Promise<BwrapGuest> =>
      this.start(environment, options, { data, forks, inbox: options.inbox });
    return this.services.disks.attach(options.diskId, start, owner);
  }

  private async start(
    environment: WorkerEnvironment,
    { policy, variables }: LaunchOptions,
    options: SandboxOptions,
  ): Promise<BwrapGuest> {
    const { limits } = this.services.settings;
    const binary = this.workingBubblewrap();
    const sandbox = sandboxFor(environment, policy, this.services.settings, options);
    const guard = (this.guard ??= new StartGuard());
    const child = await spawnBwrap(binary, sandbox);
    const group = child.pid as number;
    guard.add(group);
    const guest = new BwrapGuest(child, workerMemory(policy, limits));
    // Node discards a child's unread output as soon as it has exited.
    const stderr = new Promise<string>((resolve) =>
      child.prependOnceListener('exit', () => resolve(guest.isReleased ? '' : stderrOf(child))),
    );
    const timer = setTimeout(() => guest.kill(), limits.importSeconds * 1000);
    try {
      const [listener, pid] = await Promise.all([
        guest.proxyListener,
        configureBwrap(binary, sandbox, child),
      ]);
      if (!listener || !pid) throw new Error((await stderr) || `it ${await guest.ended}`);
      const dial = this.services.dialer.forPolicy(policy.network);
      const proxy = new EgressProxy(listener, dial, limits.workerConnections);
      guest.useProxy(proxy);
      await listenInside(pid, planForwards(policy.network), environment, proxy);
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
    if (this.status.bwrap) return this.status.bwrap;
    throw new SandboxUnavailableError(this.status.problem);
  }
}

const PROXY_VARIABLES = ['http_proxy', 'https_proxy', 'HTTP_PROXY', 'HTTPS_PROXY'];

/** Forks share their scratch space, which is this many times a worker's. */
const FORKS_SCRATCH_FACTOR = 16;

interface SandboxOptions {
  /** The host's directory for `/data`, absent where that is scratch. */
  readonly data?: string;
  /** How many forks it may come to hold. With none, it is one worker. */
  readonly forks: number;
  readonly inbox?: string;
}

function sandboxFor(
  environment: WorkerEnvironment,
  policy: Policy,
  { limits, paths }: Settings,
  { data, forks, inbox }: SandboxOptions,
): Sandbox {
  const { python, pythonRoots } = environment;
  const forwards = planForwards(policy.network);
  const layout = { ...INSIDE, python: clearOfData(python) };
  const moved = pythonRoots.map(clearOfData).filter((root) => !pythonRoots.includes(root));
  const proxyPort = proxyPortBeside(forwards);
  const proxy = PROXY_VARIABLES.map((name) => [name, `http://127.0.0.1:${proxyPort}`] as const);
  return {
    mounts: workerMounts(environment, paths).concat(
      inbox ? { kind: 'bind', path: INBOX, source: inbox } : [],
    ),
    tmpBytes: limits.workerTmpBytes * (forks > 0 ? FORKS_SCRATCH_FACTOR : 1),
    data: data ? { directory: data } : { bytes: policy.disk || limits.diskBytes },
    hosts: hostsLines(forwards),
    variables: {
      ...guestVariables(layout),
      ...certificateVariables(),
      // A Python that was built in place looks for its shared library by the old path.
      ...(moved.length > 0 && { LD_LIBRARY_PATH: moved.map((root) => `${root}/lib`).join(':') }),
      ...Object.fromEntries(proxy),
    },
    command: guestCommand(layout, {
      memory: workerMemory(policy, limits).bytes,
      processes: limits.workerProcesses,
      tmp: limits.workerTmpBytes,
      scratch: ['/tmp', '/dev/shm', ...(data ? [] : ['/data'])].join(':'),
      isolation: policy.isolation ?? 'warm',
      proxy_port: proxyPort,
      forks,
    }),
  };
}
