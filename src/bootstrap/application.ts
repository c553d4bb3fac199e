import 'reflect-metadata';
import { type INestApplication, Logger } from '@nestjs/common';
import { NestFactory } from '@nestjs/core';
import type { NestFastifyApplication } from '@nestjs/platform-fastify';
import { Logger as PinoLogger } from 'nestjs-pino';
import type { CatalogueFilter } from '../access/caller';
import { AppModule } from '../app.module';
import { Settings } from '../config/settings';
import type { SettingsSource } from '../config/settings.module';
import { BoxStrategy } from '../gateway/box.strategy';
import { createHttpAdapter } from '../http/fastify-adapter';
import { SandboxService } from '../sandbox/sandbox.service';
import { Store } from '../storage/store';
import { configureAdminPort } from './admin-port';

/** The whole server, with its uploads published and its transports started, but no port open. */
export async function startApplication(
  source: SettingsSource,
  stdioFilter?: CatalogueFilter,
): Promise<NestFastifyApplication> {
  const app = await NestFactory.create<NestFastifyApplication>(
    await AppModule.forRoot(source),
    createHttpAdapter(),
    // A failed start is reported once, by the command line, without Nest's stack trace.
    { logger: false, abortOnError: false, bodyParser: false },
  );
  app.useLogger(app.get(PinoLogger));
  configureAdminPort(app);
  const strategy = app.get(BoxStrategy);
  strategy.stdioFilter = stdioFilter;
  app.connectMicroservice({ strategy });
  await app.init();
  await app.startAllMicroservices();
  return app;
}

export function logWarnings(app: INestApplication): void {
  const logger = new Logger('Box');
  const { access, listen } = app.get(Settings);
  const { problem, warnings } = app.get(SandboxService).status;
  if (problem) logger.warn(`Uploads and their calls will be refused. ${problem}`);
  for (const warning of [...warnings, ...app.get(Store).warnings()]) logger.warn(warning);
  if (listen && access.mode === 'open') {
    logger.warn('MCP_BOX_AUTH=open: whoever reaches this server may use it with no key.');
  }
}
