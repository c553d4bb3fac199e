import { effect, signal } from '@preact/signals';
import { allItems, ApiError, type Query } from '../../../common/rest-client';

/** Consoles under different paths of one origin share the storage. */
const STORED_KEY = `mcp-box:key:${location.pathname}`;

/** The key that this tab is signed in with. */
export const sessionKey = signal(sessionStorage.getItem(STORED_KEY));
effect(() => {
  if (sessionKey.value === null) sessionStorage.removeItem(STORED_KEY);
  else sessionStorage.setItem(STORED_KEY, sessionKey.value);
});

interface Options {
  readonly query?: Query;
  /** A string or a form is sent as it is, and anything else as JSON. */
  readonly body?: string | object;
  readonly headers?: Readonly<Record<string, string>>;
  readonly signal?: AbortSignal;
  /** How long the server may take to begin its answer. Only a GET has a default. */
  readonly timeoutMs?: number;
  /** A key to send instead of the session's. */
  readonly key?: string | null;
}

const GET_TIMEOUT_MS = 30_000;
/** For a GET whose answer depends on an SSH host or a documentation site. */
export const LONG_TIMEOUT_MS = 180_000;

/** The Date header has whole seconds, and takes a moment to arrive. */
const CLOCK_TOLERANCE_MS = 3000;
let clockOffsetMs = 0;

/** The time by the server's clock, which is the one that expiries follow. */
export function serverNow(): number {
  return Date.now() + clockOffsetMs;
}

/** Asks that a call which needs approval, or runs in the background, answers soon with its id. */
export const ANSWER_SOON = { Prefer: 'wait=2' };

export function hasStatus(error: unknown, ...statuses: number[]): error is ApiError {
  return error instanceof ApiError && statuses.includes(error.status);
}

/** The server's own errors all have a message, so one without comes from a proxy. */
function proxyFailure(status: number): string {
  if (status === 413) return 'This is too large for the proxy in front of the server.';
  if (status >= 502 && status <= 504)
    return `The server does not answer. Its proxy reports status ${status}.`;
  return `The server answered with status ${status}.`;
}

export async function send(method: string, route: string, options: Options): Promise<Response> {
  const { query = {}, body, headers, signal, key = sessionKey.value } = options;
  const { timeoutMs = method === 'GET' ? GET_TIMEOUT_MS : undefined } = options;
  // A URL cannot hold these as a segment, so the request would go to another route.
  const lost = route.split('/').find((segment) => /^\.{0,2}$/.test(segment));
  if (lost !== undefined)
    throw new ApiError(400, lost ? `“${lost}” cannot be a name.` : 'The name is missing.');
  const url = new URL(`api/v1/${route}`, location.href);
  for (const [name, value] of Object.entries(query)) {
    if (value !== undefined && value !== '') url.searchParams.set(name, String(value));
  }
  const isJson = typeof body === 'object' && !(body instanceof FormData);
  // Firefox has AbortSignal.any only from version 124.
  const request = new AbortController();
  const abort = (): void => request.abort();
  if (signal?.aborted) abort();
  signal?.addEventListener('abort', abort);
  const timer = timeoutMs && setTimeout(abort, timeoutMs);
  const response = await fetch(url, {
    method,
    signal: request.signal,
    cache: 'no-store',
    body: isJson ? JSON.stringify(body) : body,
    headers: {
      ...(key && { Authorization: `Bearer ${key}` }),
      ...(isJson && { 'Content-Type': 'application/json' }),
      ...headers,
    },
  }).catch(() => {
    throw new ApiError(0, signal?.aborted ? 'Cancelled.' : 'The server does not answer.');
  });
  clearTimeout(timer);
  const offset = Date.parse(response.headers.get('date') ?? '') - Date.now();
  clockOffsetMs = Math.abs(offset) > CLOCK_TOLERANCE_MS ? offset : 0;
  if (response.ok) return response;
  if (response.status === 401 && key === sessionKey.value) sessionKey.value = null;
  const failure = (await response.json().catch(() => ({}))) as { error?: string; line?: number };
  const message = failure.error ?? proxyFailure(response.status);
  throw new ApiError(response.status, message, failure.line, failure);
}

export async function api<Reply = void>(
  method: string,
  route: string,
  options: Options = {},
): Promise<Reply> {
  const response = await send(method, route, options);
  return (response.status === 204 ? undefined : await response.json()) as Reply;
}

export function listAll<Item>(route: string, { query, ...options }: Options = {}): Promise<Item[]> {
  return allItems<Item>((page) => api('GET', route, { ...options, query: { ...query, ...page } }));
}
