import { effect, signal } from '@preact/signals';
import {
  focusManager,
  keepPreviousData,
  MutationCache,
  onlineManager,
  QueryClient,
  useMutation,
  useQuery,
  type UseQueryOptions,
  type UseQueryResult,
} from '@tanstack/preact-query';
import { useEffect, useRef, useState } from 'preact/hooks';
import type { Query } from '../../../common/rest-client';
import type { Page } from '../../../http/page.dto';
import { api, listAll, sessionKey } from './api';

export const queryClient = new QueryClient({
  defaultOptions: {
    // No cache and no retries: a page never opens with old data, and reports a failure at once.
    queries: { gcTime: 0, retry: false },
    // Signing in is an action too.
    mutations: { networkMode: 'always' },
  },
  // Even a failed action may have changed something, or shown that the page is out of date.
  mutationCache: new MutationCache({ onSettled: () => void reloadQueries() }),
});

/** How many reloads are under way. Until they end, a page may still show what was there before. */
export const reloads = signal(0);

/** Drops the requests under way, as their answers may predate a change, and loads all again. */
export async function reloadQueries(): Promise<void> {
  reloads.value++;
  await queryClient.cancelQueries({ predicate: (query) => !query.isStatic() });
  await queryClient.invalidateQueries();
  reloads.value--;
}

// Queries pause while nobody is signed in, and load again afterwards.
onlineManager.setEventListener((setOnline) => effect(() => setOnline(sessionKey.value !== null)));

// Two windows side by side are both visible, so the focus event is needed too.
focusManager.setEventListener((notify) => {
  const listener = (): void => notify();
  const events = ['visibilitychange', 'focus'];
  events.forEach((name) => addEventListener(name, listener));
  return () => events.forEach((name) => removeEventListener(name, listener));
});

/** If the server hangs, the page must soon say that its data is old. */
export const POLL_TIMEOUT_MS = 10_000;

type GetOptions<Value> = Omit<UseQueryOptions<Value>, 'queryKey' | 'queryFn'>;

/** For `queryClient.setQueryData`, when an action's answer is what a GET would give. */
export function keyOf(route: string, query: Query = {}): readonly unknown[] {
  return [route, query];
}

/** GETs a route of the admin API. */
export function useGet<Value>(
  route: string,
  query?: Query,
  options: GetOptions<Value> = {},
): UseQueryResult<Value> {
  const timeoutMs = options.refetchInterval ? POLL_TIMEOUT_MS : undefined;
  return useQuery({
    ...options,
    queryKey: keyOf(route, query),
    queryFn: ({ signal }) => api<Value>('GET', route, { query, signal, timeoutMs }),
  });
}

/** Every item of a list, over as many pages as it has. */
export function useAll<Item>(route: string, query: Query = {}): UseQueryResult<Item[]> {
  return useQuery({
    queryKey: [route, 'all', query],
    queryFn: ({ signal }) => listAll<Item>(route, { query, signal, timeoutMs: POLL_TIMEOUT_MS }),
  });
}

export type Paged<Item> = UseQueryResult<Page<Item>> & {
  /** How many items come before this page. */
  readonly offset: number;
  readonly previous?: () => void;
  readonly next?: () => void;
};

const PAGE_SIZE = 50;

/** One page at a time of a list that the server searches and pages. */
export function usePaged<Item>(
  route: string,
  query: Query = {},
  options: GetOptions<Page<Item>> = {},
): Paged<Item> {
  const list = JSON.stringify([route, query]);
  const [visited, setVisited] = useState({ list, cursors: [] as string[] });
  const cursors = visited.list === list ? visited.cursors : [];
  const cursor = cursors.at(-1);
  const page = useGet<Page<Item>>(
    route,
    { ...query, cursor, limit: PAGE_SIZE },
    { placeholderData: keepPreviousData, ...options },
  );
  const turn = (to: string[]) => () => page.isPlaceholderData || setVisited({ list, cursors: to });
  const previous = cursor === undefined ? undefined : turn(cursors.slice(0, -1));
  // The last item of the last page was removed.
  useEffect(() => void (page.data?.items.length === 0 && previous?.()), [page.data]);
  const following = page.data?.next_cursor;
  const next = following ? turn([...cursors, following]) : undefined;
  return { ...page, offset: cursors.length * PAGE_SIZE, previous, next };
}

export type Work = () => Promise<unknown>;

export interface Action {
  readonly busy: boolean;
  readonly error?: Error;
  /** Ignored while the previous run is still busy. */
  readonly run: (work: Work) => void;
}

/** Something that the user does. When it ends, every query loads again. */
export function useAction(): Action {
  // A second click can come before the render that shows the first.
  const running = useRef(false);
  const { isPending, error, mutate } = useMutation({
    mutationFn: async (work: Work) => work(),
    onSettled: () => void (running.current = false),
  });
  const run = (work: Work): void => {
    if (running.current) return;
    running.current = true;
    mutate(work);
  };
  return { busy: isPending, error: error ?? undefined, run };
}
