import { BadRequestException, ValidationPipe } from '@nestjs/common';
import type { NestFastifyApplication } from '@nestjs/platform-fastify';
import { AccessService } from '../access/access.service';
import { AdminErrorFilter } from '../http/admin-port';
import { setCorsHeaders } from '../http/cors';
import { describeErrors } from '../http/validation';

const MEDIA_TYPE = /^[\w.+-]+\/[\w.+-]+\s*(;|$)/;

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
