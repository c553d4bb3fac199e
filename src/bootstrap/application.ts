import 'reflect-metadata';
import { NestFactory } from '@nestjs/core';
import type { NestFastifyApplication } from '@nestjs/platform-fastify';
import { Logger } from 'nestjs-pino';
import type { CatalogueFilter } from '../access/caller';
import { AppModule } from '../app.module';
import type { SettingsSource } from '../config/settings.module';
import { BoxStrategy } from '../gateway/box.strategy';
import { createHttpAdapter } from '../http/admin-port';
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
  app.useLogger(app.get(Logger));
  configureAdminPort(app);
  const strategy = app.get(BoxStrategy);
  strategy.stdioFilter = stdioFilter;
  app.connectMicroservice({ strategy });
  await app.init();
  await app.startAllMicroservices();
  return app;
}
