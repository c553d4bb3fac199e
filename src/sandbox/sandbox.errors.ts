import { InvalidError, UnavailableError } from '../common/refusals';

/** The upload is at fault: its code or its requirements. The message is written for its author. */
export class LoadError extends InvalidError {}

/** This machine cannot run uploads. The message gives the remedy. */
export class SandboxUnavailableError extends UnavailableError {}

/** A request to a guest got no usable answer. The message is written for the caller. */
export class GuestError extends Error {}

/** The guest answered with a JSON-RPC error. */
export class GuestRpcError extends GuestError {
  constructor(
    message: string,
    readonly code?: number,
    readonly data?: unknown,
  ) {
    super(message);
  }
}

/** The pool refused a call: it is full or stopping, or the call was cancelled. */
export class NoWorkerError extends Error {}

/** The call never ran and never will in that worker, so it may go to another. */
export class NotStartedError extends Error {}

export const STOPPING = 'The server is stopping; retry once it is back.';
export const NO_GRANTS =
  'A stdio server has no box.call, so it cannot use "grants". Take that out of the policy.';
