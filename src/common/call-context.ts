import type {
  CallToolResult,
  ClientCapabilities,
  LoggingLevel,
} from '@modelcontextprotocol/server';
import type { Caller } from '../access/caller';
import type { CallTrace } from './call-trace';
import type { Cancellation } from './cancellation';

export interface Progress {
  readonly progress: number;
  readonly total?: number;
  readonly message?: string;
}

export interface LogMessage {
  readonly level: LoggingLevel;
  readonly logger?: string;
  readonly data: unknown;
}

/** What a running tool may ask of its client. */
export interface InputRequest {
  readonly method: 'elicitation/create' | 'sampling/createMessage' | 'roots/list';
  readonly params?: Record<string, unknown>;
}

/** What a running tool knows of its call, whichever transport it came by. */
export interface CallContext {
  readonly caller: Caller;
  readonly trace: CallTrace;
  /** Absent where every SSH host may be used. */
  readonly mayUseHost?: (alias: string) => boolean;
  /** `box.call`. Absent where the upload's policy grants nothing. Any failure is an error result. */
  readonly callTool?: (name: string, args: Record<string, unknown>) => Promise<CallToolResult>;
  /** Fires when the client cancels or goes away, and never after the call has ended. */
  readonly cancellation: Cancellation;
  /** Both are dropped where the client did not ask for them, or cannot receive them. */
  readonly reportProgress: (progress: Progress) => void;
  readonly log: (message: LogMessage) => void;
  /** Absent where the client has not said, or cannot be asked. */
  readonly clientCapabilities?: ClientCapabilities;
  /**
   * Puts requests to the client, in the way of its protocol revision, and resolves to their results
   * under the same keys. Absent where the client cannot be asked.
   */
  readonly ask?: (
    requests: Readonly<Record<string, InputRequest>>,
  ) => Promise<Record<string, Record<string, unknown>>>;
}
