import type { Limits } from '../../config/limit';
import { libraryImports } from '../../tools/sources/file/library-imports';
import type { BackendTraits } from '../backends/sandbox-backend';
import type { Program } from '../program';

/** Further calls wait in the pool, where their number is bounded. */
const LIBRARY_CALLS_AT_ONCE = 256;

/** How a program's workers are used. */
export interface Staffing {
  readonly onLibrary: boolean;
  /** Calls that one worker runs side by side. */
  readonly callsAtOnce: number;
  /** Quick calls may be sent in a row, which needs a clock that host and guest share. */
  readonly batches: boolean;
  /** A worker is ended after one request. */
  readonly singleUse: boolean;
  readonly perCaller: number;
  readonly perUpload: number;
  readonly idleSeconds: number;
}

export function staffingOf(
  { code, policy }: Pick<Program, 'code' | 'policy'>,
  traits: BackendTraits,
  limits: Pick<Limits, 'workersPerUpload' | 'workerIdleSeconds' | 'libraryIdleSeconds'>,
): Staffing {
  const onLibrary = libraryImports(code).length > 0;
  const bound = policy.workers ?? limits.workersPerUpload;
  const serial = {
    onLibrary,
    callsAtOnce: 1,
    batches: !onLibrary && !policy.grants && traits.sharesClock,
    singleUse: onLibrary && policy.isolation === 'fresh',
    perCaller: bound,
    perUpload: bound,
    idleSeconds: onLibrary ? limits.libraryIdleSeconds : limits.workerIdleSeconds,
  };
  if (!onLibrary || serial.singleUse) return serial;
  return {
    ...serial,
    callsAtOnce: traits.duplex ? LIBRARY_CALLS_AT_ONCE : 1,
    perCaller: policy.workers ?? 1,
    perUpload: Math.max(bound, limits.workersPerUpload),
  };
}
