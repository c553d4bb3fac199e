// The only file that loads OpenTelemetry's SDK. `TracingService` imports it when traces are on.
import { hostname } from 'node:os';
import * as api from '@opentelemetry/api';
import { setGlobalErrorHandler, W3CTraceContextPropagator } from '@opentelemetry/core';
import {
  defaultResource,
  detectResources,
  envDetector,
  resourceFromAttributes,
  serviceInstanceIdDetector,
} from '@opentelemetry/resources';
import {
  BasicTracerProvider,
  BatchSpanProcessor,
  type SpanExporter,
} from '@opentelemetry/sdk-trace-base';
import { VERSION } from '../../common/version';
import type { Span, SpanOptions, TraceContext } from './span';
import type { TraceOptions } from './trace-options';

const NAME = 'mcp-box';
const KINDS = {
  server: api.SpanKind.SERVER,
  client: api.SpanKind.CLIENT,
  internal: api.SpanKind.INTERNAL,
};

// Each reads its endpoint, headers, timeout, compression and certificates from the environment.
const EXPORTERS = {
  'http/protobuf': () => import('@opentelemetry/exporter-trace-otlp-proto'),
  'http/json': () => import('@opentelemetry/exporter-trace-otlp-http'),
  grpc: () => import('@opentelemetry/exporter-trace-otlp-grpc'),
};

/** What all the spans of one call share. */
interface Trace {
  readonly tracer: api.Tracer;
  readonly propagator?: api.TextMapPropagator;
  /** Turns `performance.now()` into the time of day. With one clock, children lie within their parents. */
  readonly clockOffset: number;
}

/** Makes spans and sends them in batches. It is not registered globally, so no library adds to them. */
export class OtlpTracer {
  private readonly provider: BasicTracerProvider;
  private readonly tracer: api.Tracer;
  private readonly propagator?: api.TextMapPropagator;

  static async create(options: TraceOptions, warn: (problem: string) => void): Promise<OtlpTracer> {
    const ignore = (): void => undefined;
    // The further arguments may be whole spans, or the collector's answer.
    const logger = { error: warn, warn, info: ignore, debug: ignore, verbose: ignore };
    api.diag.setLogger(logger, { logLevel: api.DiagLogLevel.WARN, suppressOverrideMessage: true });
    setGlobalErrorHandler((error) => warn(`Spans could not be sent: ${reasonOf(error)}`));
    const { OTLPTraceExporter } = await EXPORTERS[options.protocol]();
    return new OtlpTracer(new OTLPTraceExporter(), options.propagates);
  }

  private constructor(exporter: SpanExporter, propagates: boolean) {
    const own = { 'service.name': NAME, 'service.version': VERSION, 'host.name': hostname() };
    // These two read the sampler, the limits and the sizes of batches from the environment.
    this.provider = new BasicTracerProvider({
      resource: defaultResource()
        .merge(resourceFromAttributes(own))
        .merge(detectResources({ detectors: [serviceInstanceIdDetector, envDetector] })),
      spanProcessors: [new BatchSpanProcessor(exporter)],
    });
    this.tracer = this.provider.getTracer(NAME, VERSION);
    if (propagates) this.propagator = new W3CTraceContextPropagator();
  }

  /** The first carrier with a valid trace context names the parent. Any other becomes a link. */
  start(name: string, options: SpanOptions, carriers: readonly (object | undefined)[]): Span {
    const { tracer, propagator } = this;
    const [parent, ...others] = carriers.flatMap((carrier) => this.extract(carrier) ?? []);
    const links = others.filter(({ spanId }) => spanId !== parent?.spanId);
    const trace = { tracer, propagator, clockOffset: Date.now() - performance.now() };
    return new OtlpSpan(trace, name, options, parent, links);
  }

  /** Sends the spans that wait. */
  async shutdown(): Promise<true> {
    await this.provider.shutdown();
    return true;
  }

  private extract(carrier: object = {}): api.SpanContext | undefined {
    const context = this.propagator?.extract(api.ROOT_CONTEXT, carrier, TEXT_GETTER);
    return context && api.trace.getSpanContext(context);
  }
}

/** `_meta` may hold any JSON. */
const TEXT_GETTER: api.TextMapGetter<Record<string, unknown>> = {
  keys: Object.keys,
  get: (carrier, key) => (typeof carrier[key] === 'string' ? carrier[key] : undefined),
};

class OtlpSpan implements Span {
  hasEnded = false;
  private hasFailed = false;
  private readonly span: api.Span;

  constructor(
    private readonly trace: Trace,
    name: string,
    { kind = 'internal', attributes, startedAt = performance.now() }: SpanOptions,
    parent?: api.SpanContext,
    links: readonly api.SpanContext[] = [],
  ) {
    const options = {
      kind: KINDS[kind],
      attributes,
      startTime: startedAt + trace.clockOffset,
      links: links.map((context) => ({ context })),
    };
    const context = parent ? api.trace.setSpanContext(api.ROOT_CONTEXT, parent) : api.ROOT_CONTEXT;
    this.span = trace.tracer.startSpan(name, options, context);
  }

  get traceContext(): TraceContext {
    const carrier: Record<string, string> = {};
    const context = api.trace.setSpan(api.ROOT_CONTEXT, this.span);
    this.trace.propagator?.inject(context, carrier, api.defaultTextMapSetter);
    // What is left of a tracestate with no valid entry.
    if (carrier.tracestate === '') delete carrier.tracestate;
    return carrier;
  }

  child(name: string, options: SpanOptions = {}): Span {
    return new OtlpSpan(this.trace, name, options, this.span.spanContext());
  }

  rename(name: string): void {
    this.span.updateName(name);
  }

  set(attributes: api.Attributes): void {
    this.span.setAttributes(attributes);
  }

  fail(type: string): void {
    if (this.hasFailed) return;
    this.hasFailed = true;
    this.span.setAttribute('error.type', type).setStatus({ code: api.SpanStatusCode.ERROR });
  }

  end(endedAt = performance.now()): void {
    this.hasEnded = true;
    this.span.end(endedAt + this.trace.clockOffset);
  }
}

/** A refused connection to a name with several addresses has a code, and no message. */
function reasonOf(error: api.Exception): string {
  return typeof error === 'string' ? error : error.message || String(error.code);
}
