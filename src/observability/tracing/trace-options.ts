import type { Settings } from '../../config/settings';

const PROTOCOLS = ['http/protobuf', 'http/json', 'grpc'] as const;

export interface TraceOptions {
  readonly protocol: (typeof PROTOCOLS)[number];
  /** Whether trace context is read from requests and passed on. */
  readonly propagates: boolean;
}

/** Undefined where traces are off. An error quotes no endpoint, which may have a password in it. */
export function traceOptions(settings: Settings['traces']): TraceOptions | undefined {
  if (settings.disabled.toLowerCase() === 'true') return undefined;
  const endpoint = settings.tracesEndpoint ?? settings.endpoint;
  const exporters = listIn(settings.exporter ?? (endpoint ? 'otlp' : 'none'));
  if (exporters.includes('none')) return undefined;
  if (!exporters.includes('otlp')) {
    throw new Error(`OTEL_TRACES_EXPORTER is "${settings.exporter}". Set it to otlp or none.`);
  }

  const given = settings.tracesProtocol ?? settings.protocol;
  const protocol = PROTOCOLS.find((each) => each === given.toLowerCase());
  if (!protocol) {
    const name = `OTEL_EXPORTER_OTLP_${settings.tracesProtocol ? 'TRACES_' : ''}PROTOCOL`;
    throw new Error(`${name} is "${given}". Set it to one of ${PROTOCOLS.join(', ')}.`);
  }
  // The SDK would send to localhost instead.
  if (endpoint && !isEndpoint(endpoint, protocol)) {
    const name = `OTEL_EXPORTER_OTLP_${settings.tracesEndpoint ? 'TRACES_' : ''}ENDPOINT`;
    throw new Error(`${name} is not a URL such as http://localhost:4318.`);
  }
  return { protocol, propagates: listIn(settings.propagators).includes('tracecontext') };
}

function listIn(text: string): string[] {
  return text.split(',').map((item) => item.trim().toLowerCase());
}

/** gRPC also takes `host:port`, and a Unix socket. */
function isEndpoint(text: string, protocol: TraceOptions['protocol']): boolean {
  if (protocol === 'grpc') return URL.canParse(text.includes('://') ? text : `https://${text}`);
  return /^https?:\/\//i.test(text) && URL.canParse(text);
}
