import { Injectable, type OnModuleInit } from '@nestjs/common';
import { DiscoveryService, MetadataScanner, Reflector } from '@nestjs/core';
import { MCP_SCOPES_METADATA_KEY, MCP_TOOL_METADATA_KEY } from '@rekog/mcp-nest';
import { z } from 'zod';
import { type BuiltinToolOptions, definitionOf, handlerOf } from '../catalogue/builtin-tool';
import type { CatalogueTool } from '../catalogue/catalogue-entry';
import { CatalogueService } from '../catalogue/catalogue.service';
import { HostArgument, ToolsetMetadata, UnloggedArguments } from '../catalogue/tool.decorators';
import { SCOPES } from '../common/scopes';
import { BoxStrategy } from './box.strategy';

type Method = (...args: unknown[]) => unknown;

const oneScope = z.tuple([z.enum(SCOPES)]);

/** Publishes the `@Tool` methods of all controllers, so that their calls pass the call steps too. */
@Injectable()
export class BuiltinTools implements OnModuleInit {
  constructor(
    private readonly discovery: DiscoveryService,
    private readonly scanner: MetadataScanner,
    private readonly reflector: Reflector,
    private readonly strategy: BoxStrategy,
    private readonly catalogue: CatalogueService,
  ) {}

  onModuleInit(): void {
    for (const { metatype: controller } of this.discovery.getControllers()) {
      if (!controller) continue;
      const prototype = controller.prototype as Record<string, Method>;
      for (const name of this.scanner.getAllMethodNames(prototype)) {
        this.publish(controller as Method, prototype[name] as Method);
      }
    }
  }

  private publish(controller: Method, method: Method): void {
    const { reflector } = this;
    const given = reflector.get<BuiltinToolOptions | undefined>(MCP_TOOL_METADATA_KEY, method);
    if (!given) return;
    const options = { ...given, name: given.name ?? method.name };
    const toolset = reflector.get(ToolsetMetadata, controller);
    const [scope] = oneScope.safeParse(reflector.get(MCP_SCOPES_METADATA_KEY, method)).data ?? [];
    if (!toolset || !scope) {
      throw new Error(
        `${controller.name}.${method.name} needs @Toolset on its class, and @ToolScopes with one of ${SCOPES.join(', ')}.`,
      );
    }
    const tool: CatalogueTool = {
      toolset: toolset === 'discovery' || toolset === 'calls' ? 'tools' : toolset,
      scope,
      provider: `the built-in toolset ${toolset}`,
      hostArgument: reflector.get(HostArgument, method),
      unlogged: reflector.get(UnloggedArguments, method),
      definition: definitionOf(options),
      call: handlerOf(options, this.strategy.invokerOf(method)),
    };
    if (toolset === 'discovery') this.catalogue.discoveryTools.set(options.name, tool);
    else if (toolset === 'calls') this.catalogue.callTools.set(options.name, tool);
    else this.catalogue.publish([tool]);
  }
}
