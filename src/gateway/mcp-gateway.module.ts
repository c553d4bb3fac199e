import { Inject, Module, type OnApplicationShutdown } from '@nestjs/common';
import { DiscoveryModule } from '@nestjs/core';
import type { McpTransport } from '@rekog/mcp-nest';
import type { FastifyInstance } from 'fastify';
import { AccessModule } from '../access/access.module';
import { AccessService } from '../access/access.service';
import { TokensService } from '../access/oauth/tokens.service';
import { CallBodyReader } from '../calls/call-body.service';
import { CallsModule } from '../calls/calls.module';
import { CatalogueModule } from '../catalogue/catalogue.module';
import { Settings } from '../config/settings';
import { FileStore } from '../files/file-store.service';
import { FilesModule } from '../files/files.module';
import { BoxStrategy, TRANSPORTS } from './box.strategy';
import { BuiltinTools } from './builtin-tools.service';
import { InputService } from './input/input.service';
import { SubscriptionsService } from './subscriptions.service';
import { CoreTasks } from './tasks/core-tasks.service';
import { TasksExtension } from './tasks/tasks-extension.service';
import { FastPath } from './transports/fast-path.service';
import { createMcpPort } from './transports/mcp-port';
import { ParamHeaders } from './transports/param-headers.service';
import { SseTransport } from './transports/sse.transport';
import { StdioTransport } from './transports/stdio.transport';
import { StepUp } from './transports/step-up.service';
import { StreamableTransport } from './transports/streamable.transport';

/** The Fastify instance of the MCP port. The Nest application's own is the admin port. */
export const MCP_PORT = Symbol('MCP port');

function createTransports(
  port: FastifyInstance,
  fastPath: FastPath,
  paramHeaders: ParamHeaders,
  access: AccessService,
  settings: Settings,
): McpTransport[] {
  if (!settings.listen) return [new StdioTransport(settings)];
  return [
    new StreamableTransport(port, fastPath, paramHeaders, access, settings),
    new SseTransport(port, access, settings),
  ];
}

@Module({
  imports: [AccessModule, CallsModule, CatalogueModule, DiscoveryModule, FilesModule],
  providers: [
    BuiltinTools,
    InputService,
    FastPath,
    ParamHeaders,
    StepUp,
    SubscriptionsService,
    CoreTasks,
    TasksExtension,
    BoxStrategy,
    {
      provide: MCP_PORT,
      inject: [AccessService, TokensService, StepUp, CallBodyReader, FileStore, Settings],
      useFactory: createMcpPort,
    },
    {
      provide: TRANSPORTS,
      inject: [MCP_PORT, FastPath, ParamHeaders, AccessService, Settings],
      useFactory: createTransports,
    },
  ],
})
export class McpGatewayModule implements OnApplicationShutdown {
  constructor(@Inject(MCP_PORT) private readonly port: FastifyInstance) {}

  async onApplicationShutdown(): Promise<void> {
    await this.port.close();
  }
}
