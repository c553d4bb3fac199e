import type { ProtocolError, Result, Tool } from '@modelcontextprotocol/server';
import { Injectable } from '@nestjs/common';
import { z } from 'zod';
import { definitionOf, invalidArguments } from '../../catalogue/builtin-tool';
import { CatalogueService } from '../../catalogue/catalogue.service';
import { hints } from '../../catalogue/tool.decorators';
import { toolError } from '../../common/tool-error';
import type { Call, CallStep } from '../call';

const parameters = z.strictObject({
  name: z.string(),
  arguments: z.record(z.string(), z.unknown()).default({}),
});

export const CALL_TOOL: Tool = definitionOf({
  name: 'call_tool',
  title: 'Call a tool',
  description: 'Call a tool that search_tools has found, with arguments that fit its input schema.',
  annotations: hints('destructive', 'openWorld'),
  parameters,
});

/**
 * An upload may use the name of a discovery tool. The name then means the upload's tool, except in
 * the compact view.
 */
export function meansDiscoveryTool(call: Call, catalogue: CatalogueService): boolean {
  const { caller, parent, request, received, name } = call;
  // A stored call has been unwrapped already, by the server that it was taken over from.
  if (parent || call.stored || request.method !== 'tools/call' || request !== received)
    return false;
  return caller.filter?.compact === true || !catalogue.findFor(caller, 'tools', name);
}

/**
 * `call_tool` has no handler. It becomes the call that it names, which is then authorised, limited
 * and recorded as if the client had made it directly.
 */
@Injectable()
export class CallToolStep implements CallStep {
  constructor(private readonly catalogue: CatalogueService) {}

  handle(call: Call, next: () => Promise<Result>): Promise<Result> {
    if (call.name !== CALL_TOOL.name || !meansDiscoveryTool(call, this.catalogue)) return next();
    const { data, error } = parameters.safeParse(call.args);
    if (error) return Promise.resolve(invalidArguments(error));
    call.request = { method: 'tools/call', params: data };
    return next().catch((failure: ProtocolError) => {
      if (call.target) throw failure;
      return toolError(`${failure.message}. Find its name with search_tools.`);
    });
  }
}
