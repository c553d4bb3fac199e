import type { ComponentChildren, VNode } from 'preact';
import { useEffect, useLayoutEffect, useState } from 'preact/hooks';
import { ApiError, type Query } from '../../../common/rest-client';
import type { Page } from '../../../http/page.dto';
import { api, send, sessionKey } from '../lib/api';
import { useAction } from '../lib/queries';
import { Button } from '../ui/controls';
import { Loading, Notice, Problem } from '../ui/feedback';
import { type Column, Table } from '../ui/table';

const PAGE = 100;
const RETRY_MS = 2000;

type Logged = { id: string };

interface Log<Entry> {
  /** Newest first; undefined until the first arrive. */
  readonly entries?: readonly Entry[];
  readonly error?: Error;
  readonly loadOlder?: () => Promise<void>;
}

/** The data of server-sent events, a batch for each piece read. EventSource cannot send a key. */
async function* readEvents<Entry>(response: Response): AsyncGenerator<Entry[]> {
  const reader = response.body?.pipeThrough(new TextDecoderStream()).getReader();
  let rest = '';
  for (let piece = await reader?.read(); piece?.value; piece = await reader?.read()) {
    const lines = (rest + piece.value).split('\n');
    rest = lines.pop() ?? '';
    const data = lines.filter((line) => line.startsWith('data:'));
    yield data.map((line) => JSON.parse(line.slice(5)) as Entry);
  }
}

function merged<Entry extends Logged>(old: readonly Entry[], more: Entry[]): Entry[] {
  const byId = new Map([...old, ...more].map((entry) => [entry.id, entry]));
  return [...byId.values()].sort((a, b) => (a.id < b.id ? 1 : -1));
}

/** The newest entries, followed while `live`. A lost connection is made again. */
function useLog<Entry extends Logged>(route: string, filter: Query, live: boolean): Log<Entry> {
  const [state, setState] = useState<{ entries?: Entry[]; error?: Error; atEnd?: boolean }>({});
  const key = sessionKey.value;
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
        const response = await send('GET', `${route}/tail`, { query, signal });
        for await (const batch of readEvents<Entry>(response)) {
          entries = merged(entries, batch).slice(0, PAGE);
          setState({ entries, atEnd: entries.length < PAGE });
        }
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

interface Props<Entry> {
  route: 'calls' | 'audit';
  filter: Query;
  columns: readonly Column<Entry>[];
  empty: VNode;
  /** The controls of the filter. */
  children: ComponentChildren;
}

export function LogView<Entry extends Logged>(props: Props<Entry>): VNode {
  const { route, filter, columns, empty, children } = props;
  const [live, setLive] = useState(true);
  useLayoutEffect(() => setLive(true), [JSON.stringify(filter)]);
  const { entries, error, loadOlder } = useLog<Entry>(route, filter, live);
  const connection = error ? 'Offline' : 'Live';
  const loading = useAction();
  const showOlder = (): void => {
    setLive(false);
    if (loadOlder) loading.run(loadOlder);
  };
  return (
    <>
      <div class="filters">
        {children}
        <span class={live && !error ? 'live on' : 'live'}>{live ? connection : 'Paused'}</span>
        <Button icon={live ? 'pause' : 'play'} onClick={() => setLive(!live)}>
          {live ? 'Pause' : 'Resume'}
        </Button>
      </div>
      {error && <Notice tone="warn">{error.message}</Notice>}
      {!entries && !error && <Loading />}
      {entries && <Table empty={empty} items={entries} keyField="id" columns={columns} />}
      <Problem error={loading.error} />
      {loadOlder && (
        <div class="pager">
          <Button busy={loading.busy} onClick={showOlder}>
            Show older
          </Button>
        </div>
      )}
    </>
  );
}
