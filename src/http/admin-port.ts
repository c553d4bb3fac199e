import { randomUUID } from 'node:crypto';
import type { IncomingMessage } from 'node:http';
import { type ArgumentsHost, Catch, type ExceptionFilter } from '@nestjs/common';
import { FastifyAdapter } from '@nestjs/platform-fastify';
import type { FastifyReply, FastifyRequest } from 'fastify';
import { InvalidError } from '../common/refusals';
import { failureOf, sendFailure } from './failure';

const OLD_ROUTE = /^\/(add|remove)_mcp_tool\/?(\?|$)/;
/** An upload's name, with every character percent-encoded. */
const MAX_PARAM_LENGTH = 200 * 12;
/** A caller's own id goes into the log, so only a short and plain one is taken. */
const REQUEST_ID = /^[\w.:-]{1,64}$/;
/** Lets the last replies be sent when the server stops. */
const CLOSE_GRACE_MS = 500;

/** The line of an uploaded file that an error is about: the last in a traceback. */
function lineNamedIn(message: string): number | undefined {
  const line = [...message.matchAll(/(?:^Line|^ *File ".*", line) (\d+)/gm)].at(-1)?.[1];
  return line === undefined ? undefined : Number(line);
}

@Catch()
export class AdminErrorFilter implements ExceptionFilter {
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
    genReqId: ({ headers }: IncomingMessage) =>
      REQUEST_ID.exec(String(headers['x-request-id'] ?? ''))?.[0] ?? randomUUID(),
  });
  const fastify = adapter.getInstance();
  // Fastify's forceCloseConnections acts only after its own listen(), which listener.ts replaces.
  fastify.addHook('preClose', (done) => {
    setTimeout(() => fastify.server.closeAllConnections(), CLOSE_GRACE_MS).unref();
    done();
  });
  return adapter;
}
