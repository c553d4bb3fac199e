import { ApiError } from '../common/rest-client';

export const EXIT = { failed: 1, usage: 2, unreachable: 3 } as const;

/** The command line itself is wrong, so nothing was tried. */
export class UsageError extends Error {}

/** No MCP Box answered, or it went away. */
export class UnreachableError extends Error {}

export function exitCodeOf(error: unknown): number {
  if (error instanceof UsageError) return EXIT.usage;
  return error instanceof UnreachableError ? EXIT.unreachable : EXIT.failed;
}

/** For `catch`: gives undefined for a refusal with one of these statuses. */
export function ignoreStatus(...statuses: number[]): (error: unknown) => undefined {
  return (error) => {
    if (!(error instanceof ApiError && statuses.includes(error.status))) throw error;
  };
}
