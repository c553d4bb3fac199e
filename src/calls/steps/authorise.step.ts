import {
  type CompleteResult,
  ProtocolError,
  ProtocolErrorCode,
  ResourceNotFoundError,
  type Result,
} from '@modelcontextprotocol/server';
import { Injectable } from '@nestjs/common';
import type { Caller } from '../../access/caller';
import { RightsCache } from '../../access/rights-cache.service';
import type { CatalogueContent } from '../../catalogue/catalogue-entry';
import { CatalogueService } from '../../catalogue/catalogue.service';
import { readableCompletions } from '../../catalogue/template-permissions';
import { shapeOf } from '../../catalogue/uri-template';
import type { Call, CallRequest, CallStep, CallTarget, ToolRequest } from '../call';
import { meansDiscoveryTool } from '../discovery/call-tool.step';
import { FileResources } from '../files/file-resources.service';
import { RateLimiter } from '../rate-limiter';

/** Looks up the requested name. A name that the caller may not use is reported as not found. */
@Injectable()
export class AuthoriseStep implements CallStep {
  constructor(
    private readonly catalogue: CatalogueService,
    private readonly rates: RateLimiter,
    private readonly files: FileResources,
    private readonly rights: RightsCache,
  ) {}

  async handle(call: Call, next: () => Promise<Result>): Promise<Result> {
    // Another replica may have purged the upload, or emptied its /data, while this one was frozen.
    if (this.rights.mayBeStale) await this.rights.catchUp();
    // Another replica may have published it a moment ago.
    call.target = this.find(call) ?? (await this.catalogue.upToDate().then(() => this.find(call)));
    if (call.target) return next();
    // Guessing names counts toward a key's rate too.
    if (call.request.method === 'tools/call') await this.rates.take(call.caller);
    throw notFound(call.request);
  }

  find(call: Call): CallTarget | undefined {
    const { catalogue } = this;
    const { caller, request, name, args } = call;
    if (request.method === 'tools/call') {
      const tool =
        catalogue.discoveryTools.has(name) && meansDiscoveryTool(call, catalogue)
          ? catalogue.discoveryTools.get(name)
          : (catalogue.findFor(caller, 'tools', name) ??
            (call.parent ? undefined : catalogue.callTools.get(name)));
      return (
        tool && {
          entry: tool,
          definition: tool.definition,
          run: (context) => tool.call(args, context),
        }
      );
    }
    const file =
      request.method === 'resources/read' && this.files.targetFor(caller, request.params.uri);
    if (file) return file;
    const entry = this.findContent(caller, request);
    if (!entry) return undefined;
    return {
      entry,
      run: async (context) => {
        const result = await entry.request(request.method, args, context);
        if (request.method !== 'completion/complete') return result;
        return readableCompletions(result as CompleteResult, request.params, entry, (name, test) =>
          catalogue.offers(entry, name, caller, test),
        );
      },
    };
  }

  private findContent(
    caller: Caller,
    { method, params }: Exclude<CallRequest, ToolRequest>,
  ): CatalogueContent | undefined {
    const { catalogue } = this;
    if (method === 'resources/read') return catalogue.readerFor(caller, params.uri);
    if (method === 'prompts/get') return catalogue.findFor(caller, 'prompts', params.name);
    const { ref } = params;
    if (ref.type === 'ref/prompt') return catalogue.findFor(caller, 'prompts', ref.name);
    return (
      catalogue.findFor(caller, 'resourceTemplates', shapeOf(ref.uri)) ??
      catalogue.findFor(caller, 'resources', ref.uri)
    );
  }
}

function notFound({ method, params }: CallRequest): ProtocolError {
  const unknown = (what: string): ProtocolError =>
    new ProtocolError(ProtocolErrorCode.InvalidParams, `Unknown ${what}`);
  if (method === 'tools/call') return unknown(`tool: ${params.name}`);
  if (method === 'prompts/get') return unknown(`prompt: ${params.name}`);
  if (method === 'resources/read') return new ResourceNotFoundError(params.uri);
  const { ref } = params;
  if (ref.type === 'ref/prompt') return unknown(`prompt: ${ref.name}`);
  return new ResourceNotFoundError(ref.uri, `Unknown resource template: ${ref.uri}`);
}
