/** What a client is told about an unexpected error. */
export const INTERNAL_ERROR = "Internal error; the server's log has the details.";

/** What a caller asked for cannot be done, and the message says why. Each maps to one HTTP status. */
export abstract class Refusal extends Error {
  abstract readonly status: number;
  /** Further members of the admin API's answer. */
  readonly details?: object;
}

export class NotAllowedError extends Refusal {
  readonly status = 403;
}

export class NotFoundError extends Refusal {
  readonly status = 404;
}

export class ConflictError extends Refusal {
  readonly status = 409;
}

/** It has changed since the caller read it. */
export class StaleError extends Refusal {
  readonly status = 412;
}

export class InvalidError extends Refusal {
  readonly status = 422;
}

/** Nothing is wrong with the request; the message gives the remedy. */
export class UnavailableError extends Refusal {
  readonly status = 503;
}
