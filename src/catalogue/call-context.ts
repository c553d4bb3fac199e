import type { Caller } from '../access/caller';
import type { ClientLink } from '../common/client-link';
import type { CallFiles } from '../files/call-files';

/** What a tool's handler knows of its call. A built-in tool takes it with `@Ctx()`. */
export interface CallContext extends ClientLink {
  /** The call's id in the call registry and in the call log. */
  readonly id: string;
  readonly caller: Caller;
  /** How many calls it runs inside. */
  readonly depth: number;
  /** Aborts when the call is cancelled, and never after it has ended. */
  readonly signal: AbortSignal;
  /** Keeps a line that the tool printed, for the call log. It must be masked already. */
  readonly captureOutput: (line: string) => void;
  /** Present in a call of an upload's tool. */
  readonly files?: CallFiles;
  /** Absent where every SSH host may be used. */
  readonly mayUseHost?: (alias: string) => boolean;
}
