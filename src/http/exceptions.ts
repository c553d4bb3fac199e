import {
  type ArgumentsHost,
  Catch,
  type ExceptionFilter,
  HttpException,
  InternalServerErrorException,
  Logger,
} from '@nestjs/common';
import type { FastifyReply, FastifyRequest } from 'fastify';
import { INTERNAL_ERROR, InvalidError, Refusal } from '../common/refusals';

const OLD_ROUTE = /^\/(add|remove)_mcp_tool\/?(\?|$)/;

const logger = new Logger('Http');

/** The request needs a key, or a better one. `challenge` holds the parameters of a Bearer challenge. */
export class ChallengeException extends HttpException {
  constructor(
    status: 401 | 403,
    message: string,
    readonly challenge: Readonly<Record<string, string>>,
  ) {
    super(message, status);
  }
}

export class RetryLaterException extends HttpException {
  constructor(
    status: number,
    message: string,
    readonly seconds: number,
  ) {
    super(message, status);
  }
}

/**
 * What to tell the client about an error. An unexpected error is logged, and its details are
 * hidden.
 */
export function toHttpException(error: unknown): HttpException {
  if (error instanceof HttpException) return error;
  if (error instanceof Refusal) return new HttpException(error.message, error.status);
  const { statusCode = 500, message } = error as { statusCode?: number; message: string };
  if (statusCode < 500) return new HttpException(message, statusCode);
  logger.error(error);
  return new InternalServerErrorException(INTERNAL_ERROR);
}

export function sendException(reply: FastifyReply, exception: HttpException, body: object): void {
  if (exception instanceof ChallengeException) {
    const parameters = Object.entries({ realm: 'mcp-box', ...exception.challenge }).map(
      ([name, value]) => `${name}="${value}"`,
    );
    reply.header('WWW-Authenticate', `Bearer ${parameters.join(', ')}`);
  }
  if (exception instanceof RetryLaterException) reply.header('Retry-After', exception.seconds);
  void reply.status(exception.getStatus()).type('application/json; charset=utf-8').send(body);
}

/** The line of an uploaded file that an error is about: the last in a traceback. */
export function lineNamedIn(message: string): number | undefined {
  const line = [...message.matchAll(/(?:^Line|^ *File ".*", line) (\d+)/gm)].at(-1)?.[1];
  return line === undefined ? undefined : Number(line);
}

@Catch()
export class AdminExceptionFilter implements ExceptionFilter {
  catch(error: unknown, host: ArgumentsHost): void {
    const http = host.switchToHttp();
    const exception = toHttpException(error);
    const { message } = exception;
    const status = exception.getStatus();
    const line = error instanceof InvalidError ? lineNamedIn(message) : undefined;
    // Scripts written for the two old routes look at `result`, whatever the status.
    const body = OLD_ROUTE.test(http.getRequest<FastifyRequest>().url)
      ? { result: status === 401 || status === 403 ? 3 : 2, error: message }
      : {
          statusCode: status,
          error: message,
          line,
          ...(error instanceof Refusal && error.details),
        };
    sendException(http.getResponse<FastifyReply>(), exception, body);
  }
}
