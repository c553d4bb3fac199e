import { randomBytes } from 'node:crypto';
import type { IncomingHttpHeaders } from 'node:http';
import { buffer } from 'node:stream/consumers';
import { eventually } from './eventually';
import { listen } from './remote-server';

const KINDS = ['', 'internal', 'server', 'client'];
const STATUS_ERROR = 2;

export interface ReceivedSpan {
  name: string;
  kind: string;
  traceId: string;
  spanId: string;
  parentSpanId?: string;
  traceState?: string;
  start: bigint;
  end: bigint;
  failed: boolean;
  attributes: Record<string, unknown>;
  resource: Record<string, unknown>;
  links: { traceId: string; spanId: string }[];
}

function plainValue({ arrayValue, ...others }: any): unknown {
  return arrayValue ? arrayValue.values.map(plainValue) : Object.values(others)[0];
}

const attributesOf = ({ attributes }: any) =>
  Object.fromEntries(attributes.map(({ key, value }: any) => [key, plainValue(value)]));

function spansIn({ resourceSpans }: any): ReceivedSpan[] {
  return resourceSpans.flatMap(({ resource, scopeSpans }: any) =>
    scopeSpans
      .flatMap(({ spans }: any) => spans)
      .map((span: any) => ({
        ...span,
        kind: KINDS[span.kind],
        start: BigInt(span.startTimeUnixNano),
        end: BigInt(span.endTimeUnixNano),
        failed: span.status.code === STATUS_ERROR,
        attributes: attributesOf(span),
        resource: attributesOf(resource),
      })),
  );
}

/** A client's span in a new trace. */
export function newParent(flags = '01') {
  const [traceId, spanId] = [randomBytes(16).toString('hex'), randomBytes(8).toString('hex')];
  return { traceId, spanId, traceparent: `00-${traceId}-${spanId}-${flags}` };
}

export const traceparentOf = ({ traceId, spanId }: ReceivedSpan) => `00-${traceId}-${spanId}-01`;

export type Receiver = Awaited<ReturnType<typeof startReceiver>>;

/** An OTLP/HTTP receiver. It keeps every request, and reads the spans of those in JSON. */
export async function startReceiver() {
  const requests: { url?: string; headers: IncomingHttpHeaders; body: Buffer }[] = [];
  const spans: ReceivedSpan[] = [];
  const state = { answers: true };
  const server = await listen(async (request, response) => {
    const { url, headers } = request;
    const body = await buffer(request);
    requests.push({ url, headers, body });
    if (!state.answers) return;
    const isJson = headers['content-type'] === 'application/json';
    if (isJson) spans.push(...spansIn(JSON.parse(String(body))));
    response.end(isJson ? '{}' : '');
  });

  /** Waits for the one span with these properties. */
  const one = (wanted: Partial<ReceivedSpan>) =>
    eventually(() => {
      const matcher = expect.objectContaining(wanted);
      const found = spans.filter((span) => matcher.asymmetricMatch(span));
      expect(found).toHaveLength(1);
      return found[0]!;
    }, 10_000);

  return Object.assign(state, server, {
    requests,
    spans,
    one,
    /** Waits for a span's child, or for its only one. */
    childOf: ({ spanId }: { spanId: string }, name?: string) =>
      one({ parentSpanId: spanId, ...(name && { name }) }),
    env: {
      OTEL_EXPORTER_OTLP_ENDPOINT: server.origin,
      OTEL_EXPORTER_OTLP_PROTOCOL: 'http/json',
      OTEL_BSP_SCHEDULE_DELAY: '10',
    },
  });
}
