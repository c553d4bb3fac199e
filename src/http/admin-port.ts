import {
  type ArgumentsHost,
  BadRequestException,
  Catch,
  type ExceptionFilter,
  ValidationPipe,
} from '@nestjs/common';
import { FastifyAdapter, type NestFastifyApplication } from '@nestjs/platform-fastify';
import type { FastifyReply, FastifyRequest } from 'fastify';
import { AccessService } from '../access/access.service';
import { InvalidError } from '../common/refusals';
import { setCorsHeaders } from './cors';
import { failureOf, sendFailure } from './failure';
import { describeErrors } from './validation';

const OLD_ROUTE = /^\/(add|remove)_mcp_tool\/?(\?|$)/;
const MEDIA_TYPE = /^[\w.+-]+\/[\w.+-]+\s*(;|$)/;
/** An upload's name, with every character percent-encoded. */
const MAX_PARAM_LENGTH = 200 * 12;
/** Lets the last replies be sent when the server stops. */
const CLOSE_GRACE_MS = 500;

/** The line of an uploaded file that an error is about: the last in a traceback. */
function lineNamedIn(message: string): number | undefined {
  const line = [...message.matchAll(/(?:^Line|^ *File ".*", line) (\d+)/gm)].at(-1)?.[1];
  return line === undefined ? undefined : Number(line);
}

@Catch()
class AdminErrorFilter implements ExceptionFilter {
  catch(error: unknown, host: ArgumentsHost): void {
    const http = host.switchToHttp();
    const failure = failureOf(error);
    const { status, message } = failure;
    // Scripts written for the two old routes look at `result`, whatever the status.
    const body = OLD_ROUTE.test(http.getRequest<FastifyRequest>().url)
      ? { result: status === 401 || status === 403 ? 3 : 2, error: message }
      : {
          statusCode: status,
          error: message,
          line: error instanceof InvalidError ? lineNamedIn(message) : undefined,
        };
    sendFailure(http.getResponse<FastifyReply>(), failure, body);
  }
}

/** Both ports serve a path with or without its last slash, and close without waiting on clients. */
export function createHttpAdapter(): FastifyAdapter {
  const adapter = new FastifyAdapter({
    routerOptions: { ignoreTrailingSlash: true, maxParamLength: MAX_PARAM_LENGTH },
  });
  const fastify = adapter.getInstance();
  // Fastify's forceCloseConnections acts only after its own listen(), which listener.ts replaces.
  fastify.addHook('preClose', (done) => {
    setTimeout(() => fastify.server.closeAllConnections(), CLOSE_GRACE_MS).unref();
    done();
  });
  return adapter;
}

export function configureAdminPort(app: NestFastifyApplication): void {
  const access = app.get(AccessService);
  const fastify = app.getHttpAdapter().getInstance();
  app.useGlobalFilters(new AdminErrorFilter());
  app.useGlobalPipes(
    new ValidationPipe({
      transform: true,
      exceptionFactory: (errors) => new BadRequestException(describeErrors(errors)),
    }),
  );

  fastify.addHook('onRequest', ({ headers }, reply, done) => {
    access.checkHostAndOrigin(headers);
    const isPreflight = setCorsHeaders(reply.raw);
    if (isPreflight) return void reply.status(204).send();
    // Fastify would refuse a malformed type, but an upload is taken whatever its type.
    if (!MEDIA_TYPE.test(headers['content-type'] ?? '')) delete headers['content-type'];
    done();
  });

  // A handler reads its own body, so nothing is buffered for a caller who will be refused.
  fastify.removeAllContentTypeParsers();
  fastify.addContentTypeParser('*', (_request, _body, done) => done(null));
}
