import { setTimeout as sleep } from 'node:timers/promises';
import {
  AuthenticationError,
  NotFoundError,
  RateLimitError,
  SandboxError,
  TimeoutError,
} from 'e2b';

const RETRY_DELAYS_MS = [250, 500, 1000, 2000];

/** The kernel was restarted, and has forgotten the relay. */
export class RelayMissingError extends Error {}

/** `runCode` has no class of its own for a 429. */
function isRateLimit(error: unknown): boolean {
  if (error instanceof RateLimitError) return true;
  return error instanceof SandboxError && error.message.startsWith('429 ');
}

/** A 429 means that nothing was done. The SDK itself retries only those that name a delay. */
export async function retryOnRateLimit<T>(request: () => Promise<T>): Promise<T> {
  for (const delay of RETRY_DELAYS_MS) {
    try {
      return await request();
    } catch (error) {
      if (!isRateLimit(error)) throw error;
      await sleep(delay * (1 + Math.random() / 2));
    }
  }
  return request();
}

/** Whether the failure proves that the kernel was gone before the request came. */
export function wasAlreadyGone(error: unknown): boolean {
  if (error instanceof NotFoundError || error instanceof RelayMissingError) return true;
  // Any other 502 may come from a sandbox that died with the request in hand.
  if (error instanceof TimeoutError) return /sandbox was not found/i.test(error.message);
  return causeOf(error)?.code === 'ECONNREFUSED';
}

export function explainE2bFailure(error: unknown): string {
  if (error instanceof AuthenticationError) return 'E2B refused the key. Check E2B_API_KEY';
  if (isRateLimit(error)) {
    return (
      "E2B's rate limit was reached (429). Retry shortly, or lower MCP_BOX_MAX_WORKERS to the " +
      'number of sandboxes that your plan allows'
    );
  }
  const cause = causeOf(error);
  const detail = cause ? ` (${cause.message || cause.code})` : '';
  return `${(error as Error).message.replace(/\.$/, '')}${detail}`;
}

function causeOf(error: unknown): NodeJS.ErrnoException | undefined {
  return (error as Error).cause as NodeJS.ErrnoException | undefined;
}
