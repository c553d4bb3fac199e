import type { ClientCapabilities, LoggingLevel } from '@modelcontextprotocol/server';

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

/** Where a call's notifications go. They are dropped where the client did not ask for them. */
export interface ClientListener {
  readonly reportProgress: (progress: Progress) => void;
  readonly log: (message: LogMessage) => void;
}

/** How a running call talks to its client, whichever transport it came by. */
export interface ClientLink extends ClientListener {
  /** Whether the client follows the call as a task by now. */
  readonly isTask?: () => boolean;
  /** Absent where the client has not said, or cannot be asked. */
  readonly clientCapabilities?: ClientCapabilities;
  /**
   * Sends requests to the client as its protocol revision requires, and resolves to their results
   * under the same keys. Absent if the client cannot be asked.
   */
  readonly ask?: (
    requests: Readonly<Record<string, InputRequest>>,
  ) => Promise<Record<string, Record<string, unknown>>>;
}
