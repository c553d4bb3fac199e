import type { McpServer, Tool } from '@modelcontextprotocol/server';
import { Injectable } from '@nestjs/common';
import type { Caller } from '../../access/caller';
import { CallService } from '../../calls/call.service';
import { CatalogueService } from '../../catalogue/catalogue.service';

/**
 * On 2026-07-28, a parameter with `x-mcp-header` is repeated in an `Mcp-Param-*` header, on which
 * proxies may act. The SDK compares the two, given the tool's schema before the call is dispatched.
 */
@Injectable()
export class ParamHeaders {
  private readonly declaring = new WeakMap<Tool, boolean>();

  constructor(
    private readonly calls: CallService,
    private readonly catalogue: CatalogueService,
  ) {}

  /** The SDK would look among its own tools, and it has none. */
  bind(mcp: McpServer, caller: Caller): void {
    mcp.toolInputSchemaJson = (name) => this.calls.definitionFor(caller, name)?.inputSchema;
  }

  /** False also for an unknown tool, which may turn up before the call runs. */
  hasNone(caller: Caller, name: string): boolean {
    const tool = this.calls.definitionFor(caller, name);
    if (!tool) return false;
    if (!this.declaring.has(tool)) {
      this.declaring.set(tool, JSON.stringify(tool.inputSchema).includes('"x-mcp-header"'));
    }
    return !this.declaring.get(tool);
  }

  /** A tool that is still being imported, or that another replica has just added, is checked too. */
  async awaitTool(caller: Caller, name: string): Promise<void> {
    if (!this.calls.definitionFor(caller, name)) await this.catalogue.upToDate();
  }
}
