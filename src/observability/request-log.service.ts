import { Injectable, Logger } from '@nestjs/common';
import { HttpAdapterHost } from '@nestjs/core';
import type { FastifyInstance, FastifyReply, FastifyRequest } from 'fastify';

const PROBE_ROUTES = new Set<string | undefined>(['/healthz', '/readyz']);

/** One line for each request to the admin port, refused ones included. */
@Injectable()
export class RequestLogService {
  private readonly logger = new Logger('Admin');

  constructor({ httpAdapter }: HttpAdapterHost) {
    // There is no adapter over stdio.
    httpAdapter?.getInstance<FastifyInstance>().addHook('onResponse', (request, reply, done) => {
      if (!PROBE_ROUTES.has(request.routeOptions.url)) this.record(request, reply);
      done();
    });
  }

  private record(request: FastifyRequest, reply: FastifyReply): void {
    // The query is dropped along with headers and body, since someone may put a key in it.
    const [path] = request.url.split('?');
    const milliseconds = Math.round(reply.elapsedTime);
    const line = `${request.method} ${path} ${reply.statusCode} ${milliseconds} ms from ${request.ip}`;
    if (reply.statusCode >= 500) this.logger.warn(line);
    else this.logger.log(line);
  }
}
