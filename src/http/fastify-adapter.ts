import { randomUUID } from 'node:crypto';
import type { IncomingMessage } from 'node:http';
import { FastifyAdapter } from '@nestjs/platform-fastify';

/** An upload's name, with every character percent-encoded. */
const MAX_PARAM_LENGTH = 200 * 12;
/** A caller's own id goes into the log, so only a short and plain one is taken. */
const REQUEST_ID = /^[\w.:-]{1,64}$/;
/** Lets the last replies be sent when the server stops. */
const CLOSE_GRACE_MS = 500;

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
