import type { McpServer } from '@modelcontextprotocol/server';
import { serveStdio } from '@modelcontextprotocol/server/stdio';
import type { McpTransport, McpTransportContext } from '@rekog/mcp-nest';
import type { List } from '../../catalogue/catalogue.service';
import type { Settings } from '../../config/settings';
import { sendListChanged } from './session-registry';
import { StdioWire } from './stdio-wire';

/**
 * Like mcp-nest's stdio transport, but it uses our own framing and sends list-changed
 * notifications.
 */
export class StdioTransport implements McpTransport {
  readonly kind = 'stdio';
  private server?: McpServer;
  private connection?: { close(): Promise<void> };

  constructor(private readonly settings: Settings) {}

  start(context: McpTransportContext): void {
    this.connection = serveStdio(
      ({ era }) => {
        this.server = context.createBoundServer({ transport: this.kind, stateless: false, era });
        return this.server;
      },
      {
        transport: new StdioWire(process.stdin, process.stdout, this.settings.limits),
        onerror: (error) => context.logger.warn(error.message),
      },
    );
  }

  notifyListChanged(list: List): void {
    if (this.server) sendListChanged(this.server, list);
  }

  async close(): Promise<void> {
    await this.connection?.close();
  }
}
