import { readSettings } from '../../config/settings';
import { traceOptions } from './trace-options';

const ON = { OTEL_EXPORTER_OTLP_ENDPOINT: 'http://collector.test:4318' };
const optionsFor = (env: Record<string, string>) => traceOptions(readSettings(env).traces);

it.each([
  [{}, undefined],
  [{ OTEL_SERVICE_NAME: 'box', OTEL_EXPORTER_OTLP_ENDPOINT: ' ' }, undefined],
  [{ ...ON, OTEL_SDK_DISABLED: 'TRUE' }, undefined],
  [{ ...ON, OTEL_TRACES_EXPORTER: 'none', OTEL_EXPORTER_OTLP_PROTOCOL: 'bad' }, undefined],
  [{ ...ON, OTEL_SDK_DISABLED: 'maybe' }, 'http/protobuf'],
  [{ OTEL_TRACES_EXPORTER: 'console, otlp' }, 'http/protobuf'],
  [{ OTEL_EXPORTER_OTLP_TRACES_ENDPOINT: 'https://collector.test/in' }, 'http/protobuf'],
  [{ OTEL_EXPORTER_OTLP_ENDPOINT: '192.0.2.1:4317', OTEL_EXPORTER_OTLP_PROTOCOL: 'grpc' }, 'grpc'],
  [
    { ...ON, OTEL_EXPORTER_OTLP_PROTOCOL: 'grpc', OTEL_EXPORTER_OTLP_TRACES_PROTOCOL: 'http/json' },
    'http/json',
  ],
])('%j gives the protocol %s', (env, protocol) => {
  expect(optionsFor(env)?.protocol).toBe(protocol);
});

it.each([
  [{ OTEL_TRACES_EXPORTER: 'console' }, 'OTEL_TRACES_EXPORTER is "console"'],
  [{ ...ON, OTEL_EXPORTER_OTLP_PROTOCOL: 'http' }, 'OTEL_EXPORTER_OTLP_PROTOCOL is "http"'],
  [{ OTEL_EXPORTER_OTLP_ENDPOINT: 'collector:4318' }, 'OTEL_EXPORTER_OTLP_ENDPOINT is not a URL'],
  [{ ...ON, OTEL_EXPORTER_OTLP_TRACES_ENDPOINT: 'http://' }, 'OTLP_TRACES_ENDPOINT is not a URL'],
])('refuses %j', (env, message) => {
  expect(() => optionsFor(env)).toThrow(message);
});

it.each([
  ['', true],
  ['baggage, tracecontext', true],
  ['none', false],
])('OTEL_PROPAGATORS=%s propagates: %s', (OTEL_PROPAGATORS, propagates) => {
  expect(optionsFor({ ...ON, OTEL_PROPAGATORS })?.propagates).toBe(propagates);
});
