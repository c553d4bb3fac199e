import { BadRequestException, createParamDecorator, type ExecutionContext } from '@nestjs/common';
import type { FastifyRequest } from 'fastify';
import { withoutFarDepths } from '../common/deep-json';
import { parseExactJson } from '../common/exact-json';
import { decodeBytes } from '../common/text';
import { readBody } from './read-body';
import { validated } from './validation';

const MAX_BYTES = 1024 * 1024;

/** Blank text counts as `{}`. The parser's own message is not passed on, as it quotes the text. */
export function parseJsonText(text: string, what: string): unknown {
  try {
    return text.trim() === '' ? {} : parseExactJson(text);
  } catch (error) {
    const place = /at position \d+/.exec((error as Error).message)?.[0];
    throw new BadRequestException(`${what} is not valid JSON${place ? ` (${place})` : ''}.`);
  }
}

/** Whatever the content type, as `curl -d` sends JSON as a form. */
export function parseJsonBody(body: Buffer, maxDepth = Infinity): unknown {
  const text = decodeBytes(body);
  return parseJsonText(withoutFarDepths(text, maxDepth), 'The body');
}

export function readSmallBody({ raw }: FastifyRequest): Promise<Buffer> {
  return readBody(raw, MAX_BYTES, 'The body is larger than 1 MiB.');
}

// In an object, as Nest would take a bare class for a pipe.
const body = createParamDecorator(
  async ({ type }: { type: new () => object }, context: ExecutionContext) =>
    validated(type, parseJsonBody(await readSmallBody(context.switchToHttp().getRequest()))),
);

/** The request's body as this DTO. It is read only once the caller has been let in. */
export const JsonBody = (type: new () => object): ParameterDecorator => body({ type });
