import type { NestFastifyApplication } from '@nestjs/platform-fastify';
import { OpenApiService } from '../about/openapi.service';
import { AccessService } from '../access/access.service';
import { setCorsHeaders } from '../http/cors';
import { AdminExceptionFilter } from '../http/exceptions';
import { AdminValidationPipe } from '../http/validation';

const MEDIA_TYPE = /^[\w.+-]+\/[\w.+-]+\s*(;|$)/;

export function configureAdminPort(app: NestFastifyApplication): void {
  const access = app.get(AccessService);
  const fastify = app.getHttpAdapter().getInstance();
  app.get(OpenApiService).app = app;
  app.useGlobalFilters(new AdminExceptionFilter());
  app.useGlobalPipes(new AdminValidationPipe());

  fastify.addHook('onRequest', ({ id, headers }, reply, done) => {
    reply.raw.setHeader('X-Request-Id', id);
    access.checkHostAndOrigin(headers);
    const isPreflight = setCorsHeaders(reply.raw);
    if (isPreflight) return void reply.status(204).send();
    // Fastify would refuse a malformed type, but an upload is taken whatever its type.
    if (!MEDIA_TYPE.test(headers['content-type'] ?? '')) delete headers['content-type'];
    done();
  });

  // A route's `BodyInterceptor` reads the body, once the guard has let the caller in.
  fastify.removeAllContentTypeParsers();
  fastify.addContentTypeParser('*', (_request, _body, done) => done(null));
}
