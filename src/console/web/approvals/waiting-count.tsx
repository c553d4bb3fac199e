import { signal } from '@preact/signals';
import type { VNode } from 'preact';
import type { Page } from '../../../http/page.dto';
import { api } from '../lib/api';
import { number } from '../lib/format';
import { POLL_TIMEOUT_MS, useLoad, usePolling } from '../lib/hooks';

const POLL_MS = 5000;

const changes = signal(0);

/** For a page that has seen a change before the next poll would. */
export function recount(): void {
  changes.value = changes.peek() + 1;
}

/** How many calls wait, for the navigation. */
export function WaitingCount(): VNode | null {
  const options = { query: { limit: 1 }, timeoutMs: POLL_TIMEOUT_MS };
  const loaded = useLoad(
    (signal) => api<Page<unknown>>('GET', 'approvals', { ...options, signal }),
    [changes.value],
  );
  usePolling(loaded, POLL_MS);
  const total = loaded.value?.total ?? 0;
  if (!loaded.error && total === 0) return null;
  const label = loaded.error ? 'number unknown' : `${number(total)} waiting`;
  const shown = total > 99 ? '99+' : total;
  return (
    <span class={`count ${loaded.error ? 'plain' : 'warn'}`} role="img" aria-label={label}>
      {loaded.error ? '?' : shown}
    </span>
  );
}
