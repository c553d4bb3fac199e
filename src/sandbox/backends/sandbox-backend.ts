import type { Duplex, Readable } from 'node:stream';
import type { Policy } from '../policy';
import type { Terms } from '../program';
import type { BackendName } from './backend-name';
import { unhonoured } from './policy-support';

/** The `data` of the error with which a backend answers a request that never reached its guest. */
export const UNDELIVERED = 'mcp-box: undelivered';

/** A running guest, with everything that it starts. */
export interface GuestProcess {
  /** Newline-delimited JSON-RPC. Whatever is read from it is untrusted. */
  readonly channel: Duplex;
  readonly stdout: Readable;
  readonly stderr: Readable;
  /**
   * Resolves once the guest and all its processes are gone, and never rejects. The text completes
   * "The tool's process …", such as "exited with status 3" or "was ended by SIGSEGV".
   */
  readonly ended: Promise<string>;
  /** Ends the guest and all its processes at once. Safe to repeat. */
  kill(): void;
}

export interface BackendStatus {
  readonly name: BackendName;
  /** Why uploads cannot run on this machine, with the remedy; absent where they can. */
  readonly problem?: string;
  /** What an operator should know at start about what is not enforced. */
  readonly warnings: readonly string[];
}

/** What the host may count on when it talks to a backend's guests. */
export interface BackendTraits {
  /** The guest reads the host's monotonic clock, so a request can carry a time to start by. */
  readonly sharesClock: boolean;
  /**
   * The host may write while the guest is busy. Otherwise a line waits until the guest has answered
   * all requests, or has sent one of its own.
   */
  readonly duplex: boolean;
}

export const CHILD_PROCESS_TRAITS: BackendTraits = {
  sharesClock: process.platform === 'linux',
  duplex: true,
};

/** A place to run guests. `resolve` and `launch` reject with `LoadError` or `SandboxUnavailableError`. */
export abstract class SandboxBackend {
  /** Settled during start-up, without starting Python. */
  abstract readonly status: BackendStatus;

  abstract readonly traits: BackendTraits;

  /** A sentence that names each part of the policy that this backend cannot honour, if any. */
  cannotHonour(policy: Policy): string | undefined {
    return unhonoured(this.status.name, policy);
  }

  /** Turns PEP 508 requirement lines into the exact versions of a whole environment. */
  abstract resolve(requirements: readonly string[]): Promise<readonly string[]>;

  /** Starts a guest in the environment with those versions, installing it first if need be. */
  abstract launch(pins: readonly string[], terms: Terms): Promise<GuestProcess>;
}
