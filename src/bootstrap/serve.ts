import { resolve } from 'node:path';
import type { FastifyInstance } from 'fastify';
import { type Listen, Settings } from '../config/settings';
import { MCP_PORT } from '../gateway/mcp-gateway.module';
import { listen } from '../http/listener';
import { SlowReaders } from '../http/slow-readers';
import { startApplication } from './application';
import { publishAddress } from './publish-address';
import { stopOnSignals } from './shutdown';
import { logWarnings, startSummary } from './start-summary';

export async function serve(address: Listen): Promise<void> {
  const envFile = resolve('.env');
  const app = await startApplication({ envFile, listen: address });
  stopOnSignals(app);
  const ports = [
    [app.get<FastifyInstance>(MCP_PORT), address.mcpPort],
    [app.getHttpAdapter().getInstance(), address.adminPort],
  ] as const;
  const slowReaders = new SlowReaders(app.get(Settings).limits);
  for (const [fastify, port] of ports) {
    await fastify.ready();
    slowReaders.watch(fastify.server);
    await listen(fastify.server, address.host, port);
  }
  publishAddress(app, address, envFile);
  process.stdout.write(startSummary(app, address));
  logWarnings(app);
}
