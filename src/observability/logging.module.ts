import type { IncomingMessage, ServerResponse } from 'node:http';
import { type MiddlewareConsumer, Module, type NestModule } from '@nestjs/common';
import { LoggerModule, type Params, PinoLogger } from 'nestjs-pino';
import { storage } from 'nestjs-pino/storage';
import { Settings } from '../config/settings';
import { createRootLogger } from './root-logger';

const ALL_ROUTES = '{*path}';
const PROBE = /^\/(healthz|readyz)\/?$/;

/** What Nest's middleware adds to Node's request. */
type Request = IncomingMessage & { originalUrl?: string; ip?: string };

/** The query is left out along with headers and body, since someone may put a key in it. */
function pathOf({ originalUrl = '' }: Request): string {
  return originalUrl.replace(/\?.*/, '');
}

function requestLine(request: Request, response: ServerResponse, ms: number): string {
  const status = response.headersSent ? response.statusCode : 'aborted';
  return `${request.method} ${pathOf(request)} ${status} ${ms} ms from ${request.ip}`;
}

function loggerParams(settings: Settings): Params {
  return {
    forRoutes: [ALL_ROUTES],
    pinoHttp: {
      logger: createRootLogger(settings),
      autoLogging: { ignore: (request) => PROBE.test(pathOf(request)) },
      // Of the request, a record holds only the id.
      quietReqLogger: true,
      quietResLogger: true,
      wrapSerializers: false,
      serializers: { req: () => undefined },
      customAttributeKeys: { reqId: 'request_id' },
      customLogLevel: (_request, { statusCode }) => (statusCode >= 500 ? 'warn' : 'info'),
      customSuccessObject: () => ({ context: 'Admin' }),
      customErrorObject: () => ({ context: 'Admin' }),
      customSuccessMessage: requestLine,
      // pino-http passes the duration last, though its types leave it out.
      customErrorMessage: (request, response, _error, ms = 0) => requestLine(request, response, ms),
    },
  };
}

let openRequests = 0;

/**
 * A worker or timer may outlive the request that started it, and must not keep logging under its
 * id.
 */
function dropIdAfterResponse(_request: unknown, response: ServerResponse, next: () => void): void {
  const store = storage.getStore();
  openRequests++;
  response.once('close', () => {
    if (store) store.logger = PinoLogger.root;
    // Before Node 24, an enabled AsyncLocalStorage slows every promise, those of MCP calls too.
    if (--openRequests === 0) storage.disable();
  });
  next();
}

/** Provides nestjs-pino's `Logger`, for `app.useLogger`, and logs the admin port's requests. */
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
})
export class LoggingModule implements NestModule {
  configure(consumer: MiddlewareConsumer): void {
    consumer.apply(dropIdAfterResponse).forRoutes(ALL_ROUTES);
  }
}
