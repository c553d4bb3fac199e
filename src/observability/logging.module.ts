import { Module } from '@nestjs/common';
import { LoggerModule, type Params } from 'nestjs-pino';
import { Settings } from '../config/settings';
import { RequestLogService } from './request-log.service';
import { createRootLogger } from './root-logger';

function loggerParams(settings: Settings): Params {
  const logger = createRootLogger(settings);
  return {
    pinoHttp: { logger, wrapSerializers: false },
    // The request middleware stays off. It starts an AsyncLocalStorage, which on Node 20 slows
    // every promise of the process, those of MCP calls too.
    forRoutes: [],
  };
}

/** Provides nestjs-pino's `Logger`, for `app.useLogger`. */
@Module({
  // With Nest 12, the types of nestjs-pino 4 require the two empty lists.
  imports: [
    LoggerModule.forRootAsync({
      imports: [],
      providers: [],
      inject: [Settings],
      useFactory: loggerParams,
    }),
  ],
  providers: [RequestLogService],
})
export class LoggingModule {}
