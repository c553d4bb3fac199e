import { useEffect, useRef, useState } from 'preact/hooks';
import type { Query } from '../../../common/rest-client';
import type { Page } from '../../../http/page.dto';
import { api, sessionKey } from './api';

export interface Loaded<Value> {
  /** The last that arrived; it stays while the next is on its way. */
  readonly value?: Value;
  readonly error?: Error;
  readonly loading: boolean;
  readonly reload: () => void;
  readonly set: (value: Value) => void;
}

/** Loads again whenever an input changes, and drops an answer that has been overtaken. */
export function useLoad<Value>(
  load: (signal: AbortSignal) => Promise<Value>,
  inputs: readonly unknown[],
): Loaded<Value> {
  const [state, setState] = useState<Omit<Loaded<Value>, 'reload' | 'set'>>({ loading: true });
  const [round, setRound] = useState(0);
  useEffect(() => {
    const overtaken = new AbortController();
    const { signal } = overtaken;
    setState((last) => ({ ...last, loading: true }));
    load(signal).then(
      (value) => signal.aborted || setState({ value, loading: false }),
      (error: Error) => signal.aborted || setState((last) => ({ ...last, error, loading: false })),
    );
    return () => overtaken.abort();
  }, [...inputs, round]);
  const set = (value: Value): void => setState({ value, loading: false });
  return { ...state, set, reload: () => setRound((last) => last + 1) };
}

/** GETs a route of the admin API, and again whenever the route or the query changes. */
export function useGet<Value>(route: string, query?: Query, timeoutMs?: number): Loaded<Value> {
  return useLoad(
    (signal) => api('GET', route, { query, signal, timeoutMs }),
    [route, JSON.stringify(query)],
  );
}

export interface Paged<Item> extends Loaded<Page<Item>> {
  /** How many items come before this page. */
  readonly offset: number;
  readonly previous?: () => void;
  readonly next?: () => void;
}

const PAGE_SIZE = 50;

/** One page at a time of a list that the server searches and pages. */
export function usePaged<Item>(route: string, query: Query = {}, timeoutMs?: number): Paged<Item> {
  const list = JSON.stringify([route, query]);
  const [visited, setVisited] = useState({ list, cursors: [] as string[] });
  const cursors = visited.list === list ? visited.cursors : [];
  const cursor = cursors.at(-1);
  const loaded = useGet<Page<Item>>(route, { ...query, cursor, limit: PAGE_SIZE }, timeoutMs);
  const following = loaded.value?.next_cursor;
  const turn = (to: string[]) => () => loaded.loading || setVisited({ list, cursors: to });
  const previous = cursor === undefined ? undefined : turn(cursors.slice(0, -1));
  // The last item of the last page was removed.
  useEffect(() => void (loaded.value?.items.length === 0 && previous?.()), [loaded.value]);
  const next = following ? turn([...cursors, following]) : undefined;
  return { ...loaded, offset: cursors.length * PAGE_SIZE, previous, next };
}

export interface Action {
  readonly busy: boolean;
  readonly error?: Error;
  /** Does nothing while the work before it goes on. */
  readonly run: (work: () => Promise<unknown>) => void;
}

export function useAction(): Action {
  const [state, setState] = useState<Omit<Action, 'run'>>({ busy: false });
  const running = useRef(false);
  const run: Action['run'] = (work) => {
    if (running.current) return;
    running.current = true;
    setState({ busy: true });
    const end = (error?: Error): void => {
      running.current = false;
      setState({ busy: false, error });
    };
    work().then(() => end(), end);
  };
  return { ...state, run };
}

const TYPING_PAUSE_MS = 180;

/** The text, once it has stopped changing. */
export function useDebounced(text: string): string {
  const [settled, setSettled] = useState(text);
  useEffect(() => {
    const timer = setTimeout(() => setSettled(text), TYPING_PAUSE_MS);
    return () => clearTimeout(timer);
  }, [text]);
  return settled;
}

/** Ticks while `active` and the tab is in view. */
export function useInterval(tick: () => void, milliseconds: number, active = true): void {
  const latest = useRef(tick);
  latest.current = tick;
  useEffect(() => {
    if (!active) return;
    const timer = setInterval(() => document.hidden || latest.current(), milliseconds);
    return () => clearInterval(timer);
  }, [milliseconds, active]);
}

/** A server that hangs must not leave an old answer standing as the present one. */
export const POLL_TIMEOUT_MS = 10_000;

/** Loads again and again, one request at a time, while someone is signed in. */
export function usePolling<Value>(
  loaded: Loaded<Value>,
  milliseconds: number,
  active = true,
): void {
  useInterval(loaded.reload, milliseconds, active && !loaded.loading && sessionKey.value !== null);
}

export type Binding = { value: string; onChange: (value: string) => void };

/** The texts of a form, and a function that ties a control to one of them. */
export function useFields<Name extends string>(
  initial: Record<Name, string>,
): [Record<Name, string>, (name: Name) => Binding] {
  const [texts, setTexts] = useState(initial);
  const bind = (name: Name): Binding => ({
    value: texts[name],
    onChange: (value) => setTexts((last) => ({ ...last, [name]: value })),
  });
  return [texts, bind];
}
