import type { CallToolResult, Tool } from '@modelcontextprotocol/server';
import { Injectable } from '@nestjs/common';
import { type Caller, may, type Scope } from '../access/caller';
import type { CallContext } from '../common/call-context';
import { within } from '../common/within';
import { Settings } from '../config/settings';

/** A store that does not answer must not keep loaded tools from being listed. */
const REFRESH_WAIT_MS = 2000;

export type Toolset = Settings['gateway']['toolsets'][number];

export interface CatalogueTool {
  readonly definition: Tool;
  readonly toolset: Toolset;
  /** What a caller needs to see and call it. */
  readonly scope: Scope;
  /** Who provides it, in words for a message: `the upload "memo"`. */
  readonly provider: string;
  call(args: Record<string, unknown>, context: CallContext): Promise<CallToolResult>;
}

/** The tools on offer, by name. Other modules fill it; the gateway does not know which. */
@Injectable()
export class CatalogueService {
  private readonly tools = new Map<string, CatalogueTool>();
  private readonly listeners: (() => void)[] = [];
  private readonly refreshers: (() => Promise<void>)[] = [];
  private announcement?: NodeJS.Immediate;

  constructor(private readonly settings: Settings) {}

  findFor(caller: Caller, name: string): CatalogueTool | undefined {
    const tool = this.tools.get(name);
    return tool && this.offers(tool, caller) ? tool : undefined;
  }

  listFor(caller: Caller): Tool[] {
    return [...this.tools.values()]
      .filter((tool) => this.offers(tool, caller))
      .map((tool) => tool.definition);
  }

  /** Why these tools cannot be published; undefined where all their names are free, or the provider's own. */
  conflict(definitions: readonly Tool[], provider?: string): string | undefined {
    for (const { name } of definitions) {
      const holder = this.tools.get(name);
      if (holder && holder.provider !== provider)
        return `The tool name "${name}" is taken by ${holder.provider}.`;
    }
    return undefined;
  }

  /** Publishes all the tools or none, and returns the function that withdraws them. */
  publish(tools: readonly CatalogueTool[]): () => void {
    const conflict = this.conflict(tools.map((tool) => tool.definition));
    if (conflict) throw new Error(conflict);
    for (const tool of tools) this.tools.set(tool.definition.name, tool);
    this.announce();
    return () => {
      for (const tool of tools) this.tools.delete(tool.definition.name);
      this.announce();
    };
  }

  onChange(listener: () => void): void {
    this.listeners.push(listener);
  }

  /** For a provider whose tools another server may have changed a moment ago. */
  onRefresh(refresher: () => Promise<void>): void {
    this.refreshers.push(refresher);
  }

  /** Resolves once the catalogue shows what any replica has acknowledged, or the wait is over. */
  async refreshed(): Promise<void> {
    await within(REFRESH_WAIT_MS, Promise.all(this.refreshers.map((refresh) => refresh())));
  }

  private offers({ toolset, scope }: CatalogueTool, caller: Caller): boolean {
    return this.settings.gateway.toolsets.includes(toolset) && may(caller, scope);
  }

  // A thousand changes in one turn are one notification.
  private announce(): void {
    this.announcement ??= setImmediate(() => {
      this.announcement = undefined;
      for (const listener of this.listeners) listener();
    });
  }
}
