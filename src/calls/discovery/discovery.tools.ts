import { Ctx, Payload } from '@nestjs/microservices';
import { McpController, Tool, ToolScopes } from '@rekog/mcp-nest';
import { z } from 'zod';
import type { CallContext } from '../../catalogue/call-context';
import { CatalogueService } from '../../catalogue/catalogue.service';
import { hints, Toolset } from '../../catalogue/tool.decorators';
import { rankTools } from './tool-ranking';

const searchInput = z.object({
  query: z.string().max(1000).default('').describe('A few words; empty for all'),
  limit: z.int().min(1).max(50).default(5),
  offset: z.int().min(0).default(0),
});

const searchResult = z.object({
  total: z.int(),
  tools: z.array(z.looseObject({ name: z.string() })),
});

@McpController()
@Toolset('discovery')
export class DiscoveryTools {
  constructor(private readonly catalogue: CatalogueService) {}

  @Tool({
    name: 'search_tools',
    title: 'Search for tools',
    description:
      "This server's tools are not listed. Find them by what they do, then use call_tool.",
    annotations: hints('readOnly', 'idempotent'),
    parameters: searchInput,
    outputSchema: searchResult,
  })
  @ToolScopes(['call'])
  async search(
    @Payload() { query, limit, offset }: z.output<typeof searchInput>,
    @Ctx() { caller }: CallContext,
  ): Promise<z.output<typeof searchResult>> {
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
  }
}
