import type {
  CallToolRequest,
  CallToolResult,
  McpServer,
  ServerContext,
} from '@modelcontextprotocol/server';
import { Inject, Injectable } from '@nestjs/common';
import { type McpSessionSeed, McpStrategy, type McpTransport } from '@rekog/mcp-nest';
import { ADMIN, type Caller } from '../access/caller';
import { CallService } from './call.service';
import { CatalogueService } from './catalogue.service';
import { SERVER_INFO } from './server-info';
import { callerOf } from './transports/identified-request';

export const TRANSPORTS = Symbol('MCP transports');

// A client that has gone cannot be told, and that is no failure of its call.
const ignore = (): void => undefined;

/**
 * mcp-nest with the catalogue in place of its own tool list, which it scans on every call and
 * validates in one shared Ajv, where a single odd schema would break the list for everyone.
 */
@Injectable()
export class BoxStrategy extends McpStrategy {
  constructor(
    @Inject(TRANSPORTS) transports: McpTransport[],
    catalogue: CatalogueService,
    private readonly calls: CallService,
  ) {
    super({
      ...SERVER_INFO,
      capabilities: { tools: { listChanged: true }, logging: {} },
      logging: { level: ['error', 'warn'] },
      transports,
    });
    catalogue.onChange(() => {
      for (const transport of transports) transport.notifyListChanged?.('tools');
    });
  }

  override bindRequestHandlers(
    { server }: McpServer,
    session: McpSessionSeed,
    rawRequest?: unknown,
  ): void {
    const caller = session.transport === 'stdio' ? ADMIN : callerOf(rawRequest);
    server.setRequestHandler('tools/list', async () => ({ tools: await this.calls.list(caller) }));
    server.setRequestHandler('tools/call', (request, context) =>
      this.callTool(caller, request, context),
    );
  }

  private callTool(
    caller: Caller,
    { params }: CallToolRequest,
    { mcpReq }: ServerContext,
  ): Promise<CallToolResult> {
    const progressToken = params._meta?.progressToken;
    const call = this.calls.start({
      caller,
      name: params.name,
      args: params.arguments ?? {},
      log: ({ level, data, logger }) => void mcpReq.log(level, data, logger).catch(ignore),
      reportProgress: (progress) => {
        if (progressToken === undefined) return;
        const notification = { ...progress, progressToken };
        mcpReq.notify({ method: 'notifications/progress', params: notification }).catch(ignore);
      },
    });
    if (mcpReq.signal.aborted) call.cancel();
    else mcpReq.signal.addEventListener('abort', call.cancel);
    return call.result;
  }
}
