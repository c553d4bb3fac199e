import type { Tool } from '@modelcontextprotocol/server';
import { Injectable } from '@nestjs/common';
import { z } from 'zod';
import { builtinTool, definitionOf } from '../builtin-tool';
import { CatalogueService, type CatalogueTool } from '../catalogue.service';
import { rankTools } from './tool-ranking';

export const forwardedCall = z.strictObject({
  name: z.string(),
  arguments: z.record(z.string(), z.unknown()).default({}),
});

/** The call path runs the tool that this one names, so it has no handler of its own. */
export const CALL_TOOL: Tool = definitionOf({
  name: 'call_tool',
  title: 'Call a tool',
  description: 'Call a tool that search_tools has found, with arguments that fit its input schema.',
  hints: ['destructive', 'openWorld'],
  input: forwardedCall,
});

/**
 * Two tools that stand for all the others. They are kept out of the catalogue, so they take no name
 * from an upload, and are listed only to a client that asks for the compact view.
 */
@Injectable()
export class DiscoveryTools {
  constructor(private readonly catalogue: CatalogueService) {}

  readonly search: CatalogueTool = {
    toolset: 'tools',
    provider: 'the gateway',
    ...builtinTool({
      name: 'search_tools',
      title: 'Search for tools',
      description:
        "This server's tools are not listed. Find them by what they do, then use call_tool.",
      scope: 'call',
      hints: ['readOnly', 'idempotent'],
      input: z.object({
        query: z.string().max(1000).default('').describe('A few words; empty for all'),
        limit: z.int().min(1).max(50).default(5),
        offset: z.int().min(0).default(0),
      }),
      output: z.object({ total: z.int(), tools: z.array(z.looseObject({ name: z.string() })) }),
      run: async ({ query, limit, offset }, { caller }) => {
        await this.catalogue.refreshed();
        const found = rankTools(this.catalogue.listFor(caller, 'tools'), query);
        const tools = found
          .slice(offset, offset + limit)
          .map(({ name, description, inputSchema, annotations }) => ({
            name,
            description,
            inputSchema,
            annotations,
          }));
        return { total: found.length, tools };
      },
    }),
  };

  get definitions(): Tool[] {
    return [this.search.definition, CALL_TOOL];
  }
}
