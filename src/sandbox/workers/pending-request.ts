import type { SandboxCall } from '../sandbox-call';
import type { NotificationRelay } from './notification-relay';

/** A request that a client waits for. */
export interface Call {
  /** For the log: the tool's name, or the method. */
  readonly label: string;
  readonly context: SandboxCall;
}

/** A request that a guest has yet to answer. */
export interface PendingRequest {
  readonly id: number;
  readonly resolve: (result: Record<string, unknown>) => void;
  readonly reject: (error: Error) => void;
  /** Absent from the steps of an import. */
  readonly call?: Call;
  relay?: NotificationRelay;
}
