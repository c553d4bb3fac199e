import type { Limits } from '../../config/limit';
import type { BackendDefinition } from '../backends/sandbox-backend';
import type { Entrypoint, Policy } from '../program';

/** For one worker's event loop, and for one caller's workers. Further calls wait in the queue. */
const CALLS_AT_ONCE = 256;
/** Default worker limits for a backend that cannot report memory. */
const UNMEASURED = { workers: 64, workersPerUpload: 16 };

/** How a program's workers are used. */
export interface PoolLimits {
  /** Calls that may share one worker's event loop. */
  readonly callsAtOnce: number;
  /** Calls may be sent in batches, which needs a clock that host and guest share. */
  readonly batches: boolean;
  /** A worker is ended after one request. */
  readonly singleUse: boolean;
  /** Further workers may be forks of one import. */
  readonly forks: boolean;
  readonly perCaller: number;
  /** Larger for shared workers, so that a caller with no running call can still get one. */
  readonly perGroup: number;
  readonly perUpload: number;
  /** Part of `perUpload` that only a caller's first worker may use. */
  readonly keptPerUpload: number;
  readonly idleSeconds: number;
}

type Backend = Pick<BackendDefinition, 'duplex' | 'sharesClock' | 'measuresMemory'>;

export function poolLimits(
  worker: Entrypoint['worker'],
  policy: Policy,
  backend: Backend,
  limits: Limits,
): PoolLimits {
  const speaksMcp = worker !== 'serial';
  const isFresh = policy.isolation === 'fresh';
  const isServer = speaksMcp && !isFresh;
  // If its policy sets `workers`, a Box-style file may rely on each worker running one call at a time.
  const sharesLoop = isServer || (!isFresh && !policy.workers && backend.sharesClock);
  const setting = workerCount('workersPerUpload', backend, limits);
  const perUpload = isServer ? Math.max(policy.workers ?? 0, setting) : (policy.workers ?? setting);
  const perCaller = policy.workers ?? (isServer ? 1 : CALLS_AT_ONCE);
  const isOpenEnded = policy.isolation === 'shared' && !isServer && !policy.workers;
  return {
    callsAtOnce: sharesLoop && backend.duplex ? CALLS_AT_ONCE : 1,
    batches: !speaksMcp && !policy.grants && backend.sharesClock,
    singleUse: speaksMcp && isFresh,
    // A fork reaches the server by a Unix socket, which a sandbox with mounts cannot open.
    forks: !speaksMcp && !isFresh && !policy.mounts,
    perCaller,
    perGroup: isOpenEnded ? Infinity : perCaller,
    perUpload,
    keptPerUpload: policy.workers ? 0 : keptForOthers(perUpload),
    idleSeconds: worker === 'library' ? limits.libraryIdleSeconds : limits.workerIdleSeconds,
  };
}

export function workerCount(
  setting: keyof typeof UNMEASURED,
  { measuresMemory }: Pick<Backend, 'measuresMemory'>,
  limits: Limits,
): number {
  return limits[setting] ?? (measuresMemory ? Infinity : UNMEASURED[setting]);
}

/**
 * The last eighth of a limit is reserved for callers' first workers, so one caller cannot take the
 * whole pool.
 */
export function keptForOthers(limit: number): number {
  return Number.isFinite(limit) ? Math.floor(limit / 8) : 0;
}
