import { useEffect, useRef, useState } from 'preact/hooks';
import type { Query } from '../../../common/rest-client';
import type { Page } from '../../../http/page.dto';
import { api } from './api';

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
  return {
    ...state,
    reload: () => setRound((last) => last + 1),
    set: (value) => setState({ value, loading: false }),
  };
}

export interface Paged<Item> extends Loaded<Page<Item>> {
  /** How many items come before this page. */
  readonly offset: number;
  readonly previous?: () => void;
  readonly next?: () => void;
}

const PAGE_SIZE = 50;

/** One page at a time of a list that the server searches and pages. */
export function usePaged<Item>(route: string, query: Query = {}): Paged<Item> {
  const list = JSON.stringify([route, query]);
  const [trail, setTrail] = useState({ list, cursors: [] as string[] });
  const cursors = trail.list === list ? trail.cursors : [];
  const cursor = cursors.at(-1);
  const loaded = useLoad(
    (signal) =>
      api<Page<Item>>('GET', route, { query: { ...query, cursor, limit: PAGE_SIZE }, signal }),
    [list, cursor],
  );
  const following = loaded.value?.next_cursor;
  const turn = (to: string[]) => () => loaded.loading || setTrail({ list, cursors: to });
  const previous = cursor === undefined ? undefined : turn(cursors.slice(0, -1));
  // The last item of the last page was removed.
  useEffect(() => void (loaded.value?.items.length === 0 && previous?.()), [loaded.value]);
  return {
    ...loaded,
    offset: cursors.length * PAGE_SIZE,
    previous,
    next: following ? turn([...cursors, following]) : undefined,
  };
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
export function useSettled(text: string): string {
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
