import type { Entrypoint, Program } from '../program';
import { AsyncTools } from '../workers/async-tools';
import type { PoolLimits } from './pool-limits';

/** `concurrent`: on a worker's event loop, beside others. `batch`: one after another. */
export type CallMode = 'concurrent' | 'batch' | 'alone';

export interface CallKind {
  readonly tool?: string;
  /** It must have a worker to itself. */
  readonly alone?: boolean;
}

/** What all groups of one program have in common, and have learnt about it. */
export class PooledProgram {
  /** Absent where async calls do not share an event loop, or all calls do. */
  readonly asyncTools?: AsyncTools;
  /** Memory of a sandbox that has just imported it, once that has been measured. */
  loadedBytes?: number;
  /** Known after the first import. */
  canFork = false;
  startingSandboxes = 0;

  constructor(
    readonly program: Program,
    readonly entrypoint: Entrypoint,
    readonly limits: PoolLimits,
  ) {
    if (entrypoint.worker === 'serial' && limits.callsAtOnce > 1) {
      this.asyncTools = new AsyncTools();
    }
  }

  modeOf({ tool = '', alone }: CallKind): CallMode {
    const { asyncTools, limits } = this;
    if (asyncTools?.has(tool)) return alone || asyncTools.blocks(tool) ? 'alone' : 'concurrent';
    if (!asyncTools && limits.callsAtOnce > 1) return 'concurrent';
    return limits.batches && !alone ? 'batch' : 'alone';
  }
}
