import type { Server } from 'node:net';
import { Logger } from '@nestjs/common';
import type { Settings } from '../../../config/settings';
import { type TrustedCertificates, trustedCertificates } from '../../egress/trusted-certificates';
import type { WorkerEnvironment } from '../../environments/venv';
import { StartGuard } from '../../environments/processes';
import {
  type ForkServerProcess,
  type GuestProcess,
  type LaunchOptions,
  type NodeRuntime,
  type Policy,
  type ResolveOptions,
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
  type Sandbox,
  spawnBwrap,
  stderrOf,
} from './bwrap-process';
import { BwrapForkServer, FORKS_PER_SANDBOX } from './forks';
import { withHostMounts } from './host-mounts';
import { clearOfData, INSIDE, workerMounts } from './mounts';
import { NetworkAgent } from './network-agent';
import { RESOLVER_FILES, SandboxNetwork } from './sandbox-network';

const logger = new Logger('Egress');

const INBOX = '/box/files';
const APP = '/box/app';
const NODE = '/box/node';

/** Runs each guest in namespaces of its own, made by bubblewrap. */
export const bwrap: BackendDefinition = {
  name: 'bwrap',
  enforces: GUARANTEES,
  honours: ['secrets', 'grants', 'networkList', 'noNetwork', 'disk', 'memory', 'fresh', 'mounts'],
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
  private readonly certificates = trustedCertificates(process.env);
  private guard?: StartGuard;
  private hasWarned = false;

  constructor(
    readonly status: Probe,
    private readonly services: BackendServices,
  ) {
    services.environments.runner = {
      start: async (environment, options) => {
        const [app, node] = [await options.app?.(), await options.node?.()];
        return this.start(environment, options, { forks: 0, command: options.command, app, node });
      },
      inside: { ...INSIDE, pathOf: clearOfData },
    };
  }

  async resolve(
    requirements: readonly string[],
    options?: ResolveOptions,
  ): Promise<readonly string[]> {
    this.workingBubblewrap();
    return this.services.environments.resolve(requirements, options);
  }

  async checkPolicy({ mounts }: Policy): Promise<void> {
    if (!mounts) return;
    const host = { bwrap: this.workingBubblewrap(), settings: this.services.settings };
    await withHostMounts(mounts, host, () => Promise.resolve());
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
    const [app, node] = [await options.app?.(), await options.node?.()];
    const host = { bwrap: this.workingBubblewrap(), settings: this.services.settings, environment };
    const start = (data?: string): Promise<BwrapGuest> =>
      withHostMounts(options.policy.mounts, host, (hostMounts) =>
        this.start(environment, options, {
          data,
          forks,
          hostMounts,
          inbox: options.inbox,
          app,
          node,
        }),
      );
    return this.services.disks.attach(options.diskId, start, owner);
  }

  private async start(
    environment: WorkerEnvironment,
    { policy, variables }: LaunchOptions,
    options: Omit<SandboxOptions, 'network' | 'certificates'>,
  ): Promise<BwrapGuest> {
    const { limits } = this.services.settings;
    const binary = this.workingBubblewrap();
    const { dialer, settings } = this.services;
    const network = new SandboxNetwork(dialer, settings, policy.network);
    const { certificates } = this;
    const sandbox = sandboxFor(environment, policy, settings, {
      ...options,
      network,
      certificates,
    });
    const guard = (this.guard ??= new StartGuard());
    const child = await spawnBwrap(binary, sandbox);
    const group = child.pid as number;
    guard.add(group);
    const guest = new BwrapGuest(child, workerMemory(policy, limits), network);
    // Node discards a child's unread output as soon as it has exited.
    const stderr = new Promise<string>((resolve) =>
      child.prependOnceListener('exit', () => resolve(guest.isReleased ? '' : stderrOf(child))),
    );
    const timer = setTimeout(() => guest.kill(), limits.importSeconds * 1000);
    try {
      const pid = await configureBwrap(binary, sandbox, child);
      // The agent starts while the guest does. Where the guest has failed, its stderr says more.
      const agent = pid && (await NetworkAgent.start(pid, environment).catch(() => undefined));
      if (agent) void guest.ended.then(() => agent.stop());
      const listener = await guest.proxyListener;
      if (!listener) throw new Error((await stderr) || `it ${await guest.ended}`);
      if (!agent) throw new Error('no process could be started for its network');
      const hasTcp = await this.openNetwork(network, listener, agent, policy);
      const nodeProxy = options.node &&
        !hasTcp && { ...network.variables, NODE_USE_ENV_PROXY: '1' };
      guest.release({ ...nodeProxy, ...variables });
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

  /**
   * If the kernel does not allow plain TCP, tools can still use the HTTP proxy. That is an error
   * only if the policy lists private hosts.
   */
  private async openNetwork(
    network: SandboxNetwork,
    listener: Server,
    agent: NetworkAgent,
    policy: Policy,
  ): Promise<boolean> {
    try {
      await network.open(listener, agent);
      return true;
    } catch (error) {
      const problem = `its network could not be set up for plain TCP: ${(error as Error).message}`;
      const needsTcp =
        typeof policy.network === 'object' &&
        this.services.dialer.listed(policy.network).length > 0;
      if (needsTcp) throw new Error(problem, { cause: error });
      if (!this.hasWarned) logger.warn(`A sandbox has only the HTTP proxy, as ${problem}`);
      this.hasWarned = true;
      return false;
    }
  }

  private workingBubblewrap(): Bubblewrap {
    if (this.status.bwrap) return this.status.bwrap;
    throw new SandboxUnavailableError(this.status.problem);
  }
}

/** Forks share their scratch space, which is this many times a worker's. */
const FORKS_SCRATCH_FACTOR = 16;

interface SandboxOptions {
  /** The host's directory for `/data`, absent where that is scratch. */
  readonly data?: string;
  /** The most forks that it may hold. Zero means that it is a single worker. */
  readonly forks: number;
  readonly network: SandboxNetwork;
  readonly certificates: TrustedCertificates;
  readonly command?: readonly string[];
  readonly hostMounts?: Sandbox['hostMounts'];
  readonly inbox?: string;
  readonly app?: string;
  readonly node?: NodeRuntime;
}

function sandboxFor(
  environment: WorkerEnvironment,
  policy: Policy,
  { limits, paths }: Settings,
  { data, forks, network, certificates, command, hostMounts, inbox, app, node }: SandboxOptions,
): Sandbox {
  const { python, pythonRoots } = environment;
  const layout = {
    ...INSIDE,
    python: clearOfData(python),
    command,
    app: app && APP,
    node: node && NODE,
  };
  const moved = pythonRoots.map(clearOfData).filter((root) => !pythonRoots.includes(root));
  return {
    mounts: workerMounts(environment, paths, node?.paths).concat(
      inbox ? { kind: 'bind', path: INBOX, source: inbox } : [],
      app ? { kind: 'bind', path: APP, source: app } : [],
      node ? { kind: 'bind', path: NODE, source: node.directory } : [],
    ),
    hostMounts,
    tmpBytes: limits.workerTmpBytes * (forks > 0 ? FORKS_SCRATCH_FACTOR : 1),
    data: data ? { directory: data } : { bytes: policy.disk || limits.diskBytes },
    files: { ...RESOLVER_FILES, ...certificates.files },
    variables: {
      ...guestVariables(layout),
      ...certificates.variables,
      // A Python that was built in place looks for its shared library by the old path.
      ...(moved.length > 0 && { LD_LIBRARY_PATH: moved.map((root) => `${root}/lib`).join(':') }),
      // Given a proxy, axios sends it https requests in plain text. Node needs none.
      ...(!node && network.variables),
    },
    command: guestCommand(layout, {
      memory: workerMemory(policy, limits).bytes,
      processes: limits.workerProcesses,
      tmp: limits.workerTmpBytes,
      scratch: ['/tmp', '/dev/shm', ...(data ? [] : ['/data'])].join(':'),
      isolation: policy.isolation ?? 'warm',
      proxy_port: network.proxyPort,
      forks,
    }),
  };
}
