import { useEffect, useState } from 'preact/hooks';
import { ApiError, type Query } from '../../../common/rest-client';
import type { Page } from '../../../http/page.dto';
import { api, send, sessionKey } from '../lib/api';
import { useShared } from '../lib/shared';

const PAGE = 100;
const RETRY_MS = 2000;

export interface Journal<Entry> {
  /** Newest first; undefined until the first arrive. */
  readonly entries?: readonly Entry[];
  readonly error?: Error;
  readonly loadOlder?: () => Promise<void>;
}

/** The data of server-sent events, a batch for each piece read. EventSource cannot send a key. */
async function readEvents<Entry>(
  response: Response,
  onBatch: (batch: Entry[]) => void,
): Promise<void> {
  const reader = response.body?.pipeThrough(new TextDecoderStream()).getReader();
  let rest = '';
  for (let piece = await reader?.read(); piece?.value; piece = await reader?.read()) {
    const lines = (rest + piece.value).split('\n');
    rest = lines.pop() ?? '';
    onBatch(
      lines
        .filter((line) => line.startsWith('data:'))
        .map((line) => JSON.parse(line.slice(5)) as Entry),
    );
  }
}

function merged<Entry extends { id: string }>(old: readonly Entry[], more: Entry[]): Entry[] {
  const byId = new Map([...old, ...more].map((entry) => [entry.id, entry]));
  return [...byId.values()].sort((a, b) => (a.id < b.id ? 1 : -1));
}

/** The newest entries, followed while `live`. A lost connection is made again. */
export function useJournal<Entry extends { id: string }>(
  route: 'calls' | 'audit',
  filter: Query,
  live: boolean,
): Journal<Entry> {
  const [state, setState] = useState<{ entries?: Entry[]; error?: Error; atEnd?: boolean }>({});
  const key = useShared(sessionKey);
  const query = { ...filter, limit: PAGE };

  useEffect(() => {
    if (!live || key === null) return;
    const left = new AbortController();
    const { signal } = left;
    let retry: ReturnType<typeof setTimeout> | undefined;
    const follow = async (): Promise<void> => {
      let entries: Entry[] = [];
      let error = new Error('The connection was lost. Trying again.');
      try {
        await readEvents<Entry>(await send('GET', `${route}/tail`, { query, signal }), (batch) => {
          entries = merged(entries, batch).slice(0, PAGE);
          setState({ entries, atEnd: entries.length < PAGE });
        });
      } catch (failure) {
        if (failure instanceof ApiError && failure.status > 0) error = failure;
      }
      if (signal.aborted) return;
      setState((last) => ({ ...last, error }));
      retry = setTimeout(() => void follow(), RETRY_MS);
    };
    void follow();
    return () => {
      left.abort();
      clearTimeout(retry);
    };
  }, [route, JSON.stringify(filter), live, key]);

  const { entries, error, atEnd } = state;
  const loadOlder = async (): Promise<void> => {
    const cursor = entries?.at(-1)?.id;
    const page = await api<Page<Entry>>('GET', route, { query: { ...query, cursor } });
    setState({ entries: merged(entries ?? [], page.items), atEnd: page.next_cursor === null });
  };
  return { entries, error, loadOlder: entries && !atEnd ? loadOlder : undefined };
}
