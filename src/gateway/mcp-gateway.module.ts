import { Inject, Module, type OnApplicationShutdown } from '@nestjs/common';
import type { McpTransport } from '@rekog/mcp-nest';
import type { FastifyInstance } from 'fastify';
import { AccessModule } from '../access/access.module';
import { AccessService } from '../access/access.service';
import { TokensService } from '../access/oauth/tokens.service';
import { Settings } from '../config/settings';
import { ActivityModule } from '../observability/activity.module';
import { HealthModule } from '../observability/health.module';
import { BoxStrategy, TRANSPORTS } from './box.strategy';
import { CallLimits } from './call-limits.service';
import { CallRecorder } from './call-recorder.service';
import { CallService } from './call.service';
import { CallsController } from './calls.controller';
import { CatalogueService } from './catalogue.service';
import { DiscoveryTools } from './discovery/discovery.tools';
import { InputService } from './input/input.service';
import { RunningCalls } from './running-calls.service';
import { SubscriptionsService } from './subscriptions.service';
import { FastCallService } from './transports/fast-call.service';
import { createMcpPort } from './transports/mcp-port';
import { ParamHeaders } from './transports/param-headers.service';
import { SseTransport } from './transports/sse.transport';
import { StdioTransport } from './transports/stdio.transport';
import { StreamableTransport } from './transports/streamable.transport';

/** The Fastify instance of the MCP port. The Nest application's own is the admin port. */
export const MCP_PORT = Symbol('MCP port');

function createTransports(
  port: FastifyInstance,
  fastCalls: FastCallService,
  paramHeaders: ParamHeaders,
  access: AccessService,
  settings: Settings,
): McpTransport[] {
  if (!settings.listen) return [new StdioTransport(settings)];
  return [
    new StreamableTransport(port, fastCalls, paramHeaders, access, settings),
    new SseTransport(port, settings),
  ];
}

@Module({
  imports: [AccessModule, ActivityModule, HealthModule],
  controllers: [CallsController],
  providers: [
    CatalogueService,
    CallService,
    CallLimits,
    CallRecorder,
    RunningCalls,
    DiscoveryTools,
    InputService,
    FastCallService,
    ParamHeaders,
    SubscriptionsService,
    BoxStrategy,
    {
      provide: MCP_PORT,
      inject: [AccessService, TokensService, Settings],
      useFactory: createMcpPort,
    },
    {
      provide: TRANSPORTS,
      inject: [MCP_PORT, FastCallService, ParamHeaders, AccessService, Settings],
      useFactory: createTransports,
    },
  ],
  exports: [CatalogueService, CallService],
})
export class McpGatewayModule implements OnApplicationShutdown {
  constructor(@Inject(MCP_PORT) private readonly port: FastifyInstance) {}

  async onApplicationShutdown(): Promise<void> {
    await this.port.close();
  }
}
