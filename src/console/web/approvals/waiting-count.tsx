import type { UseQueryResult } from '@tanstack/preact-query';
import type { VNode } from 'preact';
import type { Page } from '../../../http/page.dto';
import { number } from '../lib/format';
import { keyOf, queryClient, useGet } from '../lib/queries';

const POLL_MS = 5000;

const ONE = { limit: 1 };

/** For a page that has seen a change before the next poll would. */
export function recount(): void {
  void queryClient.invalidateQueries({ queryKey: keyOf('approvals', ONE) });
}

/** It is polled on every page, so it also tells whether the server answers. */
export function useWaitingCount(): UseQueryResult<Page<unknown>> {
  return useGet('approvals', ONE, { refetchInterval: POLL_MS });
}

/** How many calls wait, for the navigation. */
export function WaitingCount(): VNode | null {
  const loaded = useWaitingCount();
  const total = loaded.data?.total ?? 0;
  if (!loaded.error && total === 0) return null;
  const label = loaded.error ? 'number unknown' : `${number(total)} waiting`;
  const shown = total > 99 ? '99+' : total;
  return (
    <span class={`count ${loaded.error ? 'plain' : 'warn'}`} role="img" aria-label={label}>
      {loaded.error ? '?' : shown}
    </span>
  );
}
