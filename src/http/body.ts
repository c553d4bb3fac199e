import type { IncomingMessage } from 'node:http';
import {
  BadRequestException,
  type CallHandler,
  type ExecutionContext,
  type NestInterceptor,
  PayloadTooLargeException,
} from '@nestjs/common';
import type { FastifyRequest } from 'fastify';
import type { Observable } from 'rxjs';
import { withoutFarDepths } from '../common/deep-json';
import { parseExactJson } from '../common/exact-json';
import { decodeBytes } from '../common/text';

const MAX_BYTES = 1024 * 1024;

/**
 * Fills `@Body()`. Fastify's parsers are off, as they run before the guard: an interceptor runs
 * after it, so nothing is buffered for a caller who will be refused.
 */
export abstract class BodyInterceptor implements NestInterceptor {
  protected abstract parse(request: IncomingMessage): Promise<unknown>;

  async intercept(context: ExecutionContext, next: CallHandler): Promise<Observable<unknown>> {
    const request = context.switchToHttp().getRequest<FastifyRequest>();
    request.body = await this.parse(request.raw);
    return next.handle();
  }
}

/** Takes JSON whatever the content type, as `curl -d` sends JSON as a form. */
export class JsonInterceptor extends BodyInterceptor {
  protected async parse(request: IncomingMessage): Promise<unknown> {
    return parseJsonBody(await readSmallBody(request));
  }
}

/** Reads a request's body, and refuses it with `refusal` as soon as it is known to be too large. */
export function readBody(request: IncomingMessage, max: number, refusal: string): Promise<Buffer> {
  return new Promise((resolve, reject) => {
    if (Number(request.headers['content-length']) > max) {
      return reject(new PayloadTooLargeException(refusal));
    }
    const chunks: Buffer[] = [];
    let size = 0;
    request.on('data', (chunk: Buffer) => {
      size += chunk.length;
      if (size <= max) chunks.push(chunk);
      else if (size - chunk.length <= max) reject(new PayloadTooLargeException(refusal));
    });
    request.on('end', () => resolve(Buffer.concat(chunks)));
    request.on('error', () => reject(new BadRequestException('The request was cut off.')));
  });
}

export function readSmallBody(request: IncomingMessage): Promise<Buffer> {
  return readBody(request, MAX_BYTES, 'The body is larger than 1 MiB.');
}

/** Blank text counts as `{}`. The parser's own message is not passed on, as it quotes the text. */
export function parseJsonText(text: string, what: string): unknown {
  try {
    return text.trim() === '' ? {} : parseExactJson(text);
  } catch (error) {
    const place = /at position \d+/.exec((error as Error).message)?.[0];
    throw new BadRequestException(`${what} is not valid JSON${place ? ` (${place})` : ''}.`);
  }
}

export function parseJsonBody(body: Buffer, maxDepth = Infinity): unknown {
  return parseJsonText(withoutFarDepths(decodeBytes(body), maxDepth), 'The body');
}
