import { HttpException, Logger } from '@nestjs/common';
import type { FastifyReply } from 'fastify';
import { INTERNAL_ERROR, Refusal } from '../common/refusals';

export interface Failure {
  readonly status: number;
  readonly message: string;
  /** The parameters of a Bearer challenge. */
  readonly challenge?: Readonly<Record<string, string>>;
}

/** The request needs a key, or a better one. */
export class ChallengeError extends Error implements Failure {
  constructor(
    readonly status: 401 | 403,
    message: string,
    readonly challenge: Readonly<Record<string, string>>,
  ) {
    super(message);
  }
}

const logger = new Logger('Http');

/** What to tell the client about an error. One that nobody expected is logged and kept from it. */
export function failureOf(error: unknown): Failure {
  if (error instanceof ChallengeError) return error;
  if (error instanceof HttpException) return { status: error.getStatus(), message: error.message };
  if (error instanceof Refusal) return { status: error.status, message: error.message };
  const { statusCode, message } = error as { statusCode?: number; message: string };
  if (statusCode !== undefined && statusCode < 500) return { status: statusCode, message };
  logger.error(error);
  return { status: 500, message: INTERNAL_ERROR };
}

export function sendFailure(
  reply: FastifyReply,
  { status, challenge }: Failure,
  body: object,
): void {
  if (challenge) {
    const parameters = Object.entries({ realm: 'mcp-box', ...challenge }).map(
      ([name, value]) => `${name}="${value}"`,
    );
    reply.header('WWW-Authenticate', `Bearer ${parameters.join(', ')}`);
  }
  void reply.status(status).type('application/json; charset=utf-8').send(body);
}
