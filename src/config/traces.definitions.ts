import * as parse from './parsers';
import { optional, secret, type Setting, setting } from './setting';

// Other programs share these variables, and may understand values that the Box does not. So all are
// read as text, and a bad one gives a warning, as OpenTelemetry asks, instead of stopping the start.
function variable(name: string, description: string): Setting<string | undefined> {
  return optional(name, parse.text, description);
}

export const traces = {
  endpoint: variable(
    'OTEL_EXPORTER_OTLP_ENDPOINT',
    'Turns traces on, and names the collector, such as `http://localhost:4318`.',
  ),
  protocol: setting(
    'OTEL_EXPORTER_OTLP_PROTOCOL',
    parse.text,
    'http/protobuf',
    '`http/protobuf`, `http/json` or `grpc`.',
  ),
  headers: secret(
    variable('OTEL_EXPORTER_OTLP_HEADERS', 'Headers for the collector, as `name=value,…`.'),
  ),
  tracesEndpoint: variable(
    'OTEL_EXPORTER_OTLP_TRACES_ENDPOINT',
    'Overrides the endpoint. `/v1/traces` is not appended to it.',
  ),
  tracesProtocol: variable('OTEL_EXPORTER_OTLP_TRACES_PROTOCOL', 'Overrides the protocol.'),
  tracesHeaders: secret(variable('OTEL_EXPORTER_OTLP_TRACES_HEADERS', 'Adds to the headers.')),
  exporter: variable(
    'OTEL_TRACES_EXPORTER',
    '`none` turns traces off. `otlp` turns them on, by default to localhost.',
  ),
  disabled: setting('OTEL_SDK_DISABLED', parse.text, 'false', '`true` turns traces off.'),
  serviceName: variable('OTEL_SERVICE_NAME', "The service's name. Default: `mcp-box`."),
  resourceAttributes: variable(
    'OTEL_RESOURCE_ATTRIBUTES',
    "The service's other attributes, as `name=value,…`.",
  ),
  sampler: setting(
    'OTEL_TRACES_SAMPLER',
    parse.text,
    'parentbased_always_on',
    '`always_on`, `always_off` or `traceidratio`. With `parentbased_` in front, a client that sends a trace context decides.',
  ),
  samplerArgument: variable('OTEL_TRACES_SAMPLER_ARG', 'The ratio, from 0 to 1.'),
  propagators: setting(
    'OTEL_PROPAGATORS',
    parse.text,
    'tracecontext',
    'Without `tracecontext`, no trace context is read or passed on.',
  ),
};
