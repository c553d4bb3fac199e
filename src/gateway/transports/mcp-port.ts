import { ProtocolErrorCode } from '@modelcontextprotocol/server';
import {
  BadRequestException,
  NotFoundException,
  UnsupportedMediaTypeException,
} from '@nestjs/common';
import type { FastifyInstance, FastifyRequest } from 'fastify';
import type { AccessService } from '../../access/access.service';
import { parseExactJson } from '../../common/exact-json';
import { quoteLimit } from '../../config/limit';
import type { Settings } from '../../config/settings';
import { createHttpAdapter } from '../../http/admin-port';
import { failureOf, sendFailure } from '../../http/failure';
import { readBody } from '../../http/read-body';
import { setCaller } from './identified-request';

const SERVER_ERROR = -32000;

class ParseException extends BadRequestException {}

function parseMessage(body: Buffer): unknown {
  try {
    return parseExactJson(body.toString());
  } catch (error) {
    throw new ParseException(`Parse error: ${(error as Error).message}`);
  }
}

/** The MCP port, with no routes yet. Every request on it is identified before its body is read. */
export function createMcpPort(access: AccessService, { limits }: Settings): FastifyInstance {
  const fastify = createHttpAdapter().getInstance<FastifyInstance>();

  fastify.addHook('onRequest', ({ headers, raw }, _reply, done) => {
    access.checkHostAndOrigin(headers);
    setCaller(raw, access.authorize(headers, 'call'));
    done();
  });

  const tooLarge = `The request is too large (${quoteLimit(limits, 'argumentBytes')}).`;
  fastify.removeAllContentTypeParsers();
  fastify.addContentTypeParser('application/json', async ({ raw }: FastifyRequest) => {
    const body = await readBody(raw, limits.argumentBytes, tooLarge);
    return raw.method === 'POST' ? parseMessage(body) : undefined;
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
    const { status, message } = failureOf(error);
    const code = error instanceof ParseException ? ProtocolErrorCode.ParseError : SERVER_ERROR;
    sendFailure(reply, status, { jsonrpc: '2.0', id: null, error: { code, message } });
  });
  return fastify;
}
