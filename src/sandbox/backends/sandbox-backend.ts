import { Injectable } from '@nestjs/common';
import { Settings } from '../../config/settings';
import { EgressDialer } from '../egress/egress-dialer.service';
import { EnvironmentsService } from '../environments/environments.service';
import { DisksService } from '../limits/disks.service';
import type {
  ForkServerProcess,
  GuestProcess,
  LaunchOptions,
  Policy,
  ResolveOptions,
} from '../program';
import type { Guarantee, PolicyFeature } from './capabilities';

export interface BackendStatus {
  readonly name: string;
  /** Why uploads cannot run on this machine, with the remedy; absent where they can. */
  readonly problem?: string;
  /** What an operator should know at start about what is not enforced. */
  readonly warnings: readonly string[];
}

/** Runs guests. `resolve` and `launch` reject with `LoadError` or `SandboxUnavailableError`. */
export abstract class SandboxBackend {
  /** Settled during start-up, without starting Python. */
  abstract readonly status: BackendStatus;
  /** Turns PEP 508 requirement lines into the exact versions of a whole environment. */
  abstract resolve(
    requirements: readonly string[],
    options?: ResolveOptions,
  ): Promise<readonly string[]>;
  /** Rejects where a policy that is being set names something on this machine that it may not. */
  checkPolicy?(policy: Policy): Promise<void>;
  /** Starts a guest in the environment with those versions, installing it first if needed. */
  abstract launch(pins: readonly string[], options: LaunchOptions): Promise<GuestProcess>;
  /** The same for a guest whose forks are workers. Absent where the backend cannot contain them. */
  launchForkServer?(pins: readonly string[], options: LaunchOptions): Promise<ForkServerProcess>;
  /** How many times one such guest can be forked. */
  readonly forksPerServer?: number;
  /** Called at shutdown, after all workers have ended. */
  close?(): Promise<void>;
}

@Injectable()
export class BackendServices {
  constructor(
    readonly settings: Settings,
    readonly environments: EnvironmentsService,
    readonly disks: DisksService,
    readonly dialer: EgressDialer,
  ) {}
}

/** A backend's declared capabilities. Other code checks these, never the backend's name. */
export abstract class BackendDefinition {
  abstract readonly name: string;
  abstract readonly enforces: readonly Guarantee[];
  abstract readonly honours: readonly PolicyFeature[];
  /** Where it honours those parts only for some values: says which value of the policy it cannot. */
  abstract readonly valueRefusal?: (policy: Policy) => string | undefined;
  /** Whether uploads are kept from acting as the server's user. If not, adding one needs a key. */
  abstract readonly protectsServer: boolean;
  /** Says why the server needs no Python of its own; absent where it does. */
  abstract readonly remotePython?: string;
  /** The guest shares the host's monotonic clock, so a request can carry a start deadline. */
  abstract readonly sharesClock: boolean;
  /**
   * The host may write while the guest is busy. Otherwise a line waits until the guest has answered
   * all requests, or has sent one of its own.
   */
  abstract readonly duplex: boolean;
  /** Its guests report their memory. Otherwise the pool is bounded by a count. */
  abstract readonly measuresMemory: boolean;
  /** Where a guest sees `LaunchOptions.inbox`. Absent where it cannot read the server's disk. */
  abstract readonly inboxPath?: (inbox: string) => string;

  abstract readonly isSelected: (settings: Settings) => boolean;
  /** What `mcp-box doctor` reports. */
  abstract readonly diagnose: (settings: Settings) => BackendStatus | Promise<BackendStatus>;
  abstract readonly create: (services: BackendServices) => SandboxBackend | Promise<SandboxBackend>;
}
