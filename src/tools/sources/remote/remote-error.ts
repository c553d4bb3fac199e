import type { SecretMask } from '../../../common/secret-mask';
import { printable } from '../../../sandbox/workers/guest-output';

const MAX_REASON_LENGTH = 1000;

/** The message completes "The remote server …", such as "could not be reached". */
export class RemoteError extends Error {}

/** The server no longer knows the session, and so did not run the request. */
export class SessionExpiredError extends RemoteError {}

/** The SDK wraps what its `fetch` throws. */
export function remoteErrorIn(error: unknown): RemoteError | undefined {
  if (error instanceof RemoteError) return error;
  return error instanceof Error ? remoteErrorIn(error.cause) : undefined;
}

/** One line for people. It may quote the server, so it is masked before it is cut. */
export function explain(error: unknown, server: string, mask?: SecretMask): string {
  const whole = remoteErrorIn(error)?.message ?? `cannot be used: ${(error as Error).message}`;
  const line = (mask?.text(whole) ?? whole).replace(/\s+/g, ' ').trim();
  const cut = line.length > MAX_REASON_LENGTH ? `${line.slice(0, MAX_REASON_LENGTH)}…` : line;
  return printable(`The remote server ${server} ${cut}${/[.…?!]$/.test(cut) ? '' : '.'}`);
}

/** Rejects as soon as the signal aborts, with its reason. The work is not stopped. */
export function untilAborted<T>(signal: AbortSignal, work: Promise<T>): Promise<T> {
  return new Promise((resolve, reject) => {
    const abort = (): void => reject(signal.reason as Error);
    if (signal.aborted) abort();
    signal.addEventListener('abort', abort);
    void work.then(resolve, reject).finally(() => signal.removeEventListener('abort', abort));
  });
}
