import type { IncomingMessage } from 'node:http';
import { ProtocolErrorCode } from '@modelcontextprotocol/server';
import {
  BadRequestException,
  NotFoundException,
  UnsupportedMediaTypeException,
} from '@nestjs/common';
import type { FastifyInstance, FastifyRequest } from 'fastify';
import type { AccessService } from '../../access/access.service';
import type { Caller } from '../../access/caller';
import { METADATA_PATH, type TokensService } from '../../access/oauth/tokens.service';
import { filterOf, type FilterOptions } from '../../catalogue/catalogue-filter';
import { withoutFarDepths } from '../../common/deep-json';
import { parseExactJson } from '../../common/exact-json';
import { quoteLimit } from '../../config/limit';
import type { Settings } from '../../config/settings';
import { readBody } from '../../http/body';
import { setCorsHeaders } from '../../http/cors';
import { sendException, toHttpException } from '../../http/exceptions';
import { createHttpAdapter } from '../../http/fastify-adapter';

const SERVER_ERROR = -32000;

class ParseException extends BadRequestException {}

/** mcp-nest hands on only Node's own request, so the caller travels there. */
type IdentifiedRequest = IncomingMessage & { user?: Caller };

function setCaller(request: IdentifiedRequest, caller: Caller): void {
  request.user = caller;
}

export function callerOf(request: unknown): Caller {
  const caller = (request as IdentifiedRequest | undefined)?.user;
  if (!caller) throw new Error('A request reached the gateway without being identified');
  return caller;
}

function parseMessage(body: Buffer, maxDepth: number): unknown {
  try {
    return parseExactJson(withoutFarDepths(body.toString(), maxDepth));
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
  { limits }: Settings,
): FastifyInstance {
  const fastify = createHttpAdapter().getInstance<FastifyInstance>();

  fastify.addHook('onRequest', async (request, reply) => {
    access.checkHostAndOrigin(request.headers);
    const isPreflight = setCorsHeaders(reply.raw);
    if (isPreflight) return reply.status(204).send();
    // Clients look there before they have a token. Where no issuer is set, it has no route.
    if (request.raw.url?.startsWith(`/${METADATA_PATH}`)) return;
    setCaller(request.raw, withFilter(await access.authorize(reply.raw, 'call'), request));
  });
  if (tokens.issuer !== undefined) {
    fastify.get(`/${METADATA_PATH}*`, ({ raw }) => tokens.metadata(raw));
  }

  const tooLarge = `The request is too large (${quoteLimit(limits, 'argumentBytes')}).`;
  fastify.removeAllContentTypeParsers();
  fastify.addContentTypeParser('application/json', async ({ raw }: FastifyRequest) => {
    const body = await readBody(raw, limits.argumentBytes, tooLarge);
    return raw.method === 'POST' ? parseMessage(body, limits.depth) : undefined;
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
    const code = error instanceof ParseException ? ProtocolErrorCode.ParseError : SERVER_ERROR;
    sendException(reply, exception, {
      jsonrpc: '2.0',
      id: null,
      error: { code, message: exception.message },
    });
  });
  return fastify;
}
