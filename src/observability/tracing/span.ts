import { AsyncLocalStorage } from 'node:async_hooks';
import type { Attributes } from '@opentelemetry/api';

/** W3C Trace Context. Its keys are the same in HTTP headers and in MCP's `_meta`. */
export type TraceContext = { readonly traceparent?: string; readonly tracestate?: string };

export interface SpanOptions {
  readonly kind?: 'server' | 'client' | 'internal';
  readonly attributes?: Attributes;
  /** As `performance.now()` gives it. */
  readonly startedAt?: number;
}

/** A span that cannot record an error's text, which may hold arguments or secrets. */
export interface Span {
  readonly hasEnded: boolean;
  /** What makes another process's spans children of this one. */
  readonly traceContext: TraceContext;
  child(name: string, options?: SpanOptions): Span;
  rename(name: string): void;
  set(attributes: Attributes): void;
  /** `type` is one of a few fixed words or codes. The first failure counts. */
  fail(type: string): void;
  end(endedAt?: number): void;
}

// It slows every promise before Node 24, but only from its first `run`, so never with traces off.
const active = new AsyncLocalStorage<Span>();

/** Undefined outside a call, and with traces off. */
export function activeSpan(): Span | undefined {
  const span = active.getStore();
  // A timer or a socket keeps the span of the call that made it.
  return span?.hasEnded ? undefined : span;
}

/** Runs the work with the span as the active one, and then ends the span. */
export async function runInSpan<T>(span: Span, work: (span: Span) => Promise<T>): Promise<T> {
  try {
    return await active.run(span, work, span);
  } catch (error) {
    recordError(span, error);
    throw error;
  } finally {
    span.end();
  }
}

/** Runs the work in a child of the active span, if there is one. */
export function traced<T>(
  name: string,
  options: SpanOptions,
  work: (span?: Span) => Promise<T>,
): Promise<T> {
  const span = activeSpan()?.child(name, options);
  return span ? runInSpan(span, work) : work();
}

/** Records a JSON-RPC error's code, or else the error's class. */
export function recordError(span: Span, error: unknown): void {
  if (!(error instanceof Error)) return span.fail('_OTHER');
  const { code } = error as { code?: unknown };
  // A DOMException, such as that of an abort, has a number of its own.
  if (typeof code !== 'number' || error instanceof DOMException) {
    return span.fail(error.constructor.name);
  }
  span.set({ 'rpc.response.status_code': String(code) });
  span.fail(String(code));
}
