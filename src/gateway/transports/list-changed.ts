import type { McpServer } from '@modelcontextprotocol/server';
import type { List } from '../catalogue.service';

export function sendListChanged({ server }: McpServer, list: List): void {
  // A client that has gone cannot be told.
  server.notification({ method: `notifications/${list}/list_changed` }).catch(() => undefined);
}
