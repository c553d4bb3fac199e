import type { IncomingMessage, ServerResponse } from 'node:http';
import { type AuthInfo, ProtocolErrorCode } from '@modelcontextprotocol/server';
import {
  BadRequestException,
  NotFoundException,
  UnsupportedMediaTypeException,
} from '@nestjs/common';
import type { FastifyInstance, FastifyRequest } from 'fastify';
import type { AccessService } from '../../access/access.service';
import type { Caller } from '../../access/caller';
import { METADATA_PATH, type TokensService } from '../../access/oauth/tokens.service';
import type { CallBodyReader } from '../../calls/call-body.service';
import type { Reservation } from '../../calls/reservation';
import { filterOf, type FilterOptions } from '../../catalogue/catalogue-filter';
import { parseRpcJson } from '../../common/exact-json';
import type { Settings } from '../../config/settings';
import { filesUrlFor, startDownload } from '../../files/download';
import type { FileStore } from '../../files/file-store.service';
import { setCorsHeaders } from '../../http/cors';
import { RetryLaterException, sendException, toHttpException } from '../../http/exceptions';
import { createHttpAdapter } from '../../http/fastify-adapter';
import type { StepUp } from './step-up.service';

const SERVER_ERROR = -32000;

class ParseException extends BadRequestException {}

/**
 * mcp-nest passes on only Node's own request, so the caller is attached to that. It is also put in
 * `auth`, with the request and its body's reservation, since the SDK passes nothing else to its
 * handlers.
 */
type IdentifiedRequest = IncomingMessage & { user?: Caller; res?: ServerResponse; auth?: AuthInfo };

export function authInfoOf(request: IdentifiedRequest): AuthInfo | undefined {
  return request.auth;
}

export function reservationIn(authInfo: AuthInfo | undefined): Reservation | undefined {
  return authInfo?.extra?.reservation as Reservation | undefined;
}

export function requestIn(authInfo: AuthInfo | undefined): IncomingMessage | undefined {
  return authInfo?.extra?.request as IncomingMessage | undefined;
}

export function callerIn(authInfo: AuthInfo | undefined): Caller | undefined {
  return authInfo?.extra?.caller as Caller | undefined;
}

export function callerOf(request: unknown): Caller {
  const caller = (request as IdentifiedRequest | undefined)?.user;
  if (!caller) throw new Error('A request reached the gateway without being identified');
  return caller;
}

function parseMessage(json: string): unknown {
  try {
    return parseRpcJson(json);
  } catch (error) {
    throw new ParseException(`Parse error: ${(error as Error).message}`);
  }
}

function withFilter(caller: Caller, { query }: FastifyRequest): Caller {
  try {
    const filter = filterOf(query as FilterOptions);
    return filter ? { ...caller, filter } : caller;
  } catch (error) {
    throw new BadRequestException((error as Error).message);
  }
}

/** The MCP port, with no transport yet. Every request on it is identified before its body is read. */
export function createMcpPort(
  access: AccessService,
  tokens: TokensService,
  stepUp: StepUp,
  bodies: CallBodyReader,
  files: FileStore,
  settings: Settings,
): FastifyInstance {
  const fastify = createHttpAdapter().getInstance<FastifyInstance>();

  fastify.addHook('onRequest', async (request, reply) => {
    access.checkHostAndOrigin(request.headers);
    const isPreflight = setCorsHeaders(reply.raw);
    if (isPreflight) return reply.status(204).send();
    // Clients look there before they have a token. Where no issuer is set, it has no route.
    if (request.raw.url?.startsWith(`/${METADATA_PATH}`)) return;
    const raw: IdentifiedRequest = request.raw;
    const caller = await access.authorize(reply.raw, 'call');
    raw.user = withFilter({ ...caller, filesUrl: filesUrlFor(settings, raw) }, request);
    raw.res = reply.raw;
  });
  if (tokens.issuer !== undefined) {
    fastify.get(`/${METADATA_PATH}*`, ({ raw }) => tokens.metadata(raw));
  }
  // As on the admin port, which a reverse proxy may not publish.
  fastify.route<{ Params: { id: string } }>({
    method: ['GET', 'DELETE'],
    url: '/files/:id/:name',
    handler: ({ raw, method, params }, reply) => {
      const file = files.get(callerOf(raw), params.id);
      if (method !== 'DELETE') return reply.send(startDownload(file, reply));
      files.unlist(file.id);
      return reply.status(204).send();
    },
  });

  fastify.removeAllContentTypeParsers();
  fastify.addContentTypeParser('application/json', async (request: FastifyRequest) => {
    const raw: IdentifiedRequest = request.raw;
    if (!raw.user || !raw.res) return undefined;
    const { json, reservation } = await bodies.read(raw.user, raw.res, String);
    raw.auth = {
      token: '',
      clientId: raw.user.id,
      scopes: [],
      extra: { reservation, caller: raw.user, request: raw },
    };
    if (raw.method !== 'POST') return undefined;
    const message = parseMessage(json);
    stepUp.check(raw.user, raw, message);
    return message;
  });

  fastify.addContentTypeParser('*', (request, _body, done) => {
    if (request.is404) return done(null);
    const given = JSON.stringify(request.headers['content-type'] ?? '');
    const message = `The Content-Type is ${given}. Send "Content-Type: application/json".`;
    done(new UnsupportedMediaTypeException(message));
  });

  fastify.setNotFoundHandler(() => {
    throw new NotFoundException(
      'This is the MCP port: it serves /mcp, /sse and /messages. The admin API is on the next port.',
    );
  });
  fastify.setErrorHandler((error, _request, reply) => {
    // Fastify would hang up, and a client that is still sending would never read why.
    reply.removeHeader('connection');
    const exception = toHttpException(error);
    // Some Python clients show an HTTP error's status line, and never its body.
    if (exception instanceof RetryLaterException) reply.raw.statusMessage = exception.message;
    const code = error instanceof ParseException ? ProtocolErrorCode.ParseError : SERVER_ERROR;
    sendException(reply, exception, {
      jsonrpc: '2.0',
      id: null,
      error: { code, message: exception.message },
    });
  });
  return fastify;
}
