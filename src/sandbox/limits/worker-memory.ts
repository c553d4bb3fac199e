import { type Limits, quoteLimit } from '../../config/limit';
import { formatBytes } from '../../config/parsers';
import type { Policy } from '../policy';

export interface WorkerMemory {
  readonly bytes: number;
  /** The limit as a refusal quotes it. */
  readonly quoted: string;
}

export function workerMemory({ memory }: Policy, limits: Limits): WorkerMemory {
  return memory === undefined
    ? { bytes: limits.workerMemoryBytes, quoted: quoteLimit(limits, 'workerMemoryBytes') }
    : { bytes: memory, quoted: `the policy's memory, ${formatBytes(memory)}` };
}
