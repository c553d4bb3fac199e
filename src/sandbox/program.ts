import type { SecretMask } from '../common/secret-mask';
import type { Policy } from './policy';

/** All that a backend needs to know of a worker besides its packages. */
export interface Terms {
  readonly policy: Policy;
  /** The policy's `env`, and the values of its secrets. They must reach no argument list. */
  readonly variables: Readonly<Record<string, string>>;
  /** Names the upload's durable `/data`, in hex. Absent for a trial import, whose `/data` is scratch. */
  readonly diskId?: string;
}

/** One version of an upload under one policy, as the sandbox runs it. Workers are tied to the object's identity. */
export interface Program extends Terms {
  /** The upload's name, for logs. */
  readonly name: string;
  readonly code: string;
  readonly pins: readonly string[];
  /** Absent where the upload has no secrets. */
  readonly mask?: SecretMask;
}
