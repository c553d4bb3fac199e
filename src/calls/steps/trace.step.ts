import type { Result } from '@modelcontextprotocol/server';
import { Injectable } from '@nestjs/common';
import type { CatalogueContent } from '../../catalogue/catalogue-entry';
import { fitOf } from '../../catalogue/uri-template';
import { rootCallerId } from '../../common/caller-ids';
import {
  arrivalAttributes,
  describeOperation,
  recordResult,
} from '../../observability/tracing/mcp-spans';
import type { OtlpTracer } from '../../observability/tracing/otlp-tracer';
import { runInSpan, type Span } from '../../observability/tracing/span';
import { TracingService } from '../../observability/tracing/tracing.service';
import type { Call, CallStep } from '../call';
import { failureOutcome } from './record.step';

/** Makes a call a span, which lasts until the call ends even if its request is answered sooner. */
@Injectable()
export class TraceStep implements CallStep {
  constructor(private readonly tracing: TracingService) {}

  handle(call: Call, next: () => Promise<Result>): Promise<Result> {
    const { tracer } = this.tracing;
    if (!tracer) return next();
    call.span = startSpan(tracer, call);
    return runInSpan(call.span, async (span) => {
      let result: Result | undefined;
      try {
        result = await next();
        // It has not failed: another server carries it on.
        if (call.abortReason !== 'released') recordResult(span, result);
        return result;
      } finally {
        describeCall(span, call, result);
      }
    });
  }
}

function startSpan(tracer: OtlpTracer, { request, client, parent, startedAt }: Call): Span {
  const { method } = request;
  if (parent?.span) return parent.span.child(method, { startedAt });
  const { arrival, resumes } = client;
  if (!arrival) return tracer.start(method, { startedAt }, [resumes?.trace]);
  const options = { kind: 'server', startedAt, attributes: arrivalAttributes(arrival) } as const;
  return tracer.start(method, options, [arrival.meta, arrival.http?.headers]);
}

/** Only now is it known what the request named, and whether that exists. */
function describeCall(span: Span, call: Call, result?: Result): void {
  const { request, target } = call;
  const name = target && 'name' in request.params ? request.params.name : undefined;
  describeOperation(span, request.method, name);
  const outcome = result && result.isError !== true ? 'ok' : failureOutcome(call);
  span.set({
    'mcp.resource.uri': declaredUri(call),
    'mcp_box.call.id': call.id,
    'mcp_box.caller.id': rootCallerId(call.caller),
    'mcp_box.upload.name': target?.entry.origin?.upload,
    'mcp_box.upload.version': target?.entry.origin?.version,
    'mcp_box.outcome': call.abortReason === 'released' ? 'handed_over' : outcome,
  });
}

/** The values in a template's URI are arguments, so the template stands for them. */
function declaredUri({ request, target }: Call): string | undefined {
  if (request.method !== 'resources/read') return undefined;
  const { uri } = request.params;
  const { resources = [], resourceTemplates = [] } =
    (target?.entry as Partial<CatalogueContent> | undefined)?.declared ?? {};
  if (resources.some((resource) => resource.uri === uri)) return uri;
  const fit = (template: string): number => fitOf(template, uri) ?? -1;
  const templates = resourceTemplates.map(({ uriTemplate }) => uriTemplate);
  return templates.sort((a, b) => fit(b) - fit(a))[0];
}
