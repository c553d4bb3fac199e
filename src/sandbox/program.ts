/** One version of an upload, as the sandbox runs it. Workers are tied to the object's identity. */
export interface Program {
  /** The upload's name, for logs. */
  readonly name: string;
  readonly code: string;
  readonly pins: readonly string[];
}
