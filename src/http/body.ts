import type { IncomingMessage } from 'node:http';
import {
  BadRequestException,
  type CallHandler,
  type ExecutionContext,
  type NestInterceptor,
  PayloadTooLargeException,
  RequestTimeoutException,
} from '@nestjs/common';
import type { FastifyRequest } from 'fastify';
import type { Observable } from 'rxjs';
import { parseExactJson } from '../common/exact-json';
import { decodeBytes } from '../common/text';
import { discardBody } from './discard-body';

const MAX_BYTES = 1024 * 1024;

/**
 * Fills `@Body()`. Fastify's parsers are off, as they run before the guard: an interceptor runs
 * after it, so nothing is buffered for a caller who will be refused.
 */
export abstract class BodyInterceptor implements NestInterceptor {
  protected abstract parse(request: IncomingMessage, context: ExecutionContext): Promise<unknown>;

  async intercept(context: ExecutionContext, next: CallHandler): Promise<Observable<unknown>> {
    const request = context.switchToHttp().getRequest<FastifyRequest>();
    request.body = await this.parse(request.raw, context);
    return next.handle();
  }
}

/** Takes JSON whatever the content type, as `curl -d` sends JSON as a form. */
export class JsonInterceptor extends BodyInterceptor {
  protected async parse(request: IncomingMessage): Promise<unknown> {
    return parseJsonBody(await readSmallBody(request));
  }
}

interface ReadOptions {
  /** Called with the declared size before reading, and then with the size so far. It may throw. */
  readonly admit?: (size: number) => void;
  /** The idle timeout for the sender. */
  readonly stall?: { readonly seconds: number; readonly refusal: string };
}

/** Reads a request's body, and refuses it with `refusal` as soon as it is known to be too large. */
export function readBody(
  request: IncomingMessage,
  max: number,
  refusal: string,
  { admit, stall }: ReadOptions = {},
): Promise<Buffer> {
  return new Promise((resolve, reject) => {
    const chunks: Buffer[] = [];
    let size = 0;
    let timer: NodeJS.Timeout | undefined;
    const isAdmitted = (bytes: number): boolean => {
      try {
        if (bytes > max) throw new PayloadTooLargeException(refusal);
        admit?.(bytes);
        return true;
      } catch (error) {
        fail(error as Error);
        return false;
      }
    };
    // Remove the listeners, or the request would keep the body in memory until its call ends.
    const detach = (): void => {
      clearTimeout(timer);
      request.off('data', onData).off('end', onEnd).off('error', onError);
    };
    const fail = (error: Error): void => {
      detach();
      discardBody(request);
      reject(error);
    };
    const onData = (chunk: Buffer): void => {
      timer?.refresh();
      size += chunk.length;
      if (isAdmitted(size)) chunks.push(chunk);
    };
    const onEnd = (): void => {
      detach();
      resolve(Buffer.concat(chunks));
    };
    const onError = (): void => fail(new BadRequestException('The request was cut off.'));

    // The client may have left while its key was checked, and then no event would come.
    if (request.destroyed) return onError();
    if (!isAdmitted(Number(request.headers['content-length'] ?? 0))) return;
    if (stall && !request.complete) {
      const onStall = (): void => fail(new RequestTimeoutException(stall.refusal));
      timer = setTimeout(onStall, stall.seconds * 1000).unref();
    }
    request.on('data', onData).on('end', onEnd).on('error', onError);
  });
}

export function readSmallBody(request: IncomingMessage): Promise<Buffer> {
  return readBody(request, MAX_BYTES, 'The body is larger than 1 MiB.');
}

/** Blank text counts as `{}`. The parser's own message is not passed on, as it quotes the text. */
export function parseJsonText(text: string, what: string, parse = parseExactJson): unknown {
  try {
    return text.trim() === '' ? {} : parse(text);
  } catch (error) {
    const place = /at position \d+/.exec((error as Error).message)?.[0];
    throw new BadRequestException(`${what} is not valid JSON${place ? ` (${place})` : ''}.`);
  }
}

export function parseJsonBody(body: Buffer): unknown {
  return parseJsonText(decodeBytes(body), 'The body');
}
