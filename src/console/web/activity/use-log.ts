import { useEffect, useState } from 'preact/hooks';
import { ApiError, type Query, STREAM_RESUMED, STREAM_STALLED } from '../../../common/rest-client';
import type { Page } from '../../../http/page.dto';
import { api, send, sessionKey } from '../lib/api';
import { readLines } from '../lib/event-stream';
import { POLL_TIMEOUT_MS } from '../lib/queries';

const PAGE = 100;
const RETRY_MS = 2000;
const LOST = 'The connection was lost, so newer entries may be missing. Trying again.';
const STALLED = 'The server cannot reach its store, so newer entries may be missing.';

export type Logged = { id: string };

interface State<Entry> {
  /** The route and the filter that the rest is for. */
  readonly list: string;
  /** Newest first; undefined until the first arrive. */
  readonly entries?: readonly Entry[];
  readonly atEnd?: boolean;
  readonly isConnected?: boolean;
  readonly problem?: string;
}

export type Log<Entry> = State<Entry> & { readonly loadOlder?: () => Promise<void> };

function merged<Entry extends Logged>(old: readonly Entry[], more: Entry[]): Entry[] {
  const byId = new Map([...old, ...more].map((entry) => [entry.id, entry]));
  return [...byId.values()].sort((a, b) => (a.id < b.id ? 1 : -1));
}

/**
 * The newest entries, followed while `live`. It reconnects by itself. It is not a TanStack query,
 * since those restart after every action.
 */
export function useLog<Entry extends Logged>(
  route: string,
  filter: Query,
  live: boolean,
): Log<Entry> {
  const list = JSON.stringify([route, filter]);
  const [latest, setState] = useState<State<Entry>>({ list });
  const update = (fields: Partial<State<Entry>>): void =>
    setState((last) => ({ ...(last.list === list && last), ...fields, list }));
  const key = sessionKey.value;
  const query = { ...filter, limit: PAGE };

  useEffect(() => {
    if (!live || key === null) return;
    const left = new AbortController();
    const { signal } = left;
    let retry: ReturnType<typeof setTimeout> | undefined;
    const follow = async (): Promise<void> => {
      let entries: Entry[] = [];
      let problem: string | undefined;
      let ending = LOST;
      try {
        const options = { query, signal, timeoutMs: POLL_TIMEOUT_MS };
        for await (const lines of readLines(await send('GET', `${route}/tail`, options))) {
          const batch: Entry[] = [];
          for (const line of lines) {
            if (line.startsWith('data:')) batch.push(JSON.parse(line.slice(5)) as Entry);
            else if (line === STREAM_STALLED) problem = STALLED;
            else if (line === STREAM_RESUMED) problem = undefined;
          }
          entries = merged(entries, batch).slice(0, PAGE);
          update({ entries, atEnd: entries.length < PAGE, isConnected: true, problem });
        }
      } catch (failure) {
        if (failure instanceof ApiError && failure.status > 0) ending = failure.message;
      }
      if (signal.aborted) return;
      update({ isConnected: false, problem: ending });
      retry = setTimeout(() => void follow(), RETRY_MS);
    };
    update({ isConnected: false, problem: undefined });
    void follow();
    return () => {
      left.abort();
      clearTimeout(retry);
    };
  }, [list, live, key]);

  const state = latest.list === list ? latest : { list };
  const { entries, atEnd } = state;
  const loadOlder = async (): Promise<void> => {
    const cursor = entries?.at(-1)?.id;
    const page = await api<Page<Entry>>('GET', route, { query: { ...query, cursor } });
    const older = { entries: merged(entries ?? [], page.items), atEnd: page.next_cursor === null };
    setState((last) => (last.list === list ? { ...last, ...older } : last));
  };
  return { ...state, loadOlder: entries && !atEnd ? loadOlder : undefined };
}
