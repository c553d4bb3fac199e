import { setTimeout as sleep } from 'node:timers/promises';
import { ApiError } from '../../common/rest-client';
import { UnreachableError, UsageError } from '../errors';
import { note } from '../terminal/output';

const INTERVAL_MS = 150;

/**
 * Yields once two consecutive stamps agree, since a missing or growing source is still being saved.
 * It polls, because change events get lost when an editor saves by renaming, and on the mounts of
 * containers and virtual machines.
 */
async function* poll(stamp: () => Promise<string>): AsyncGenerator<string> {
  for (let before: string | undefined; ;) {
    const began = performance.now();
    const now = await stamp().catch(() => undefined);
    // Poll a large project less often, so that watching uses little CPU.
    const pause = Math.max(INTERVAL_MS, 10 * (performance.now() - began));
    if (now !== undefined && now === before) yield now;
    before = now;
    await sleep(pause);
  }
}

/** Calls `send` at once, and again whenever the stamp changes. Ends only by throwing. */
export async function watch(
  label: string,
  stamp: () => Promise<string>,
  send: () => Promise<void>,
): Promise<void> {
  let sent: string | undefined;
  let wasReached = false;
  let isWaiting = false;
  for await (const current of poll(stamp)) {
    if (sent === current) continue;
    sent = current;
    try {
      await send();
    } catch (error) {
      if (error instanceof UnreachableError && wasReached) {
        if (!isWaiting)
          note(`${error.message}\nThis save is sent when the server is back.`, 'yellow');
        isWaiting = true;
        sent = undefined;
        continue;
      }
      if (isLasting(error)) throw error;
      note(`${(error as Error).message}\nNothing was changed.`, 'red');
    }
    if (!wasReached) note(`Watching ${label}. Ctrl-C stops.`, 'dim');
    wasReached = true;
    isWaiting = false;
  }
}

/** Whether the error would recur after another save. */
function isLasting(error: unknown): boolean {
  if (error instanceof ApiError) return error.status === 401 || error.status === 403;
  return error instanceof UnreachableError || error instanceof UsageError;
}
