import { HttpException, Logger } from '@nestjs/common';
import type { FastifyReply } from 'fastify';
import { Refusal } from '../common/refusals';

export interface Failure {
  readonly status: number;
  readonly message: string;
}

const logger = new Logger('Http');

/** What to tell the client about an error. One that nobody expected is logged and kept from it. */
export function failureOf(error: unknown): Failure {
  if (error instanceof HttpException) return { status: error.getStatus(), message: error.message };
  if (error instanceof Refusal) return { status: error.status, message: error.message };
  const { statusCode, message } = error as { statusCode?: number; message: string };
  if (statusCode !== undefined && statusCode < 500) return { status: statusCode, message };
  logger.error(error);
  return { status: 500, message: "Internal error; the server's log has the details." };
}

export function sendFailure(reply: FastifyReply, status: number, body: object): void {
  if (status === 401) reply.header('WWW-Authenticate', 'Bearer realm="mcp-box"');
  void reply.status(status).send(body);
}
