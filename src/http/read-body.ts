import type { IncomingMessage } from 'node:http';
import { BadRequestException, PayloadTooLargeException } from '@nestjs/common';

/** Reads a request's body, and refuses it with `refusal` as soon as it is known to be too large. */
export function readBody(
  request: IncomingMessage,
  limit: number,
  refusal: string,
): Promise<Buffer> {
  return new Promise((resolve, reject) => {
    if (Number(request.headers['content-length']) > limit) {
      return reject(new PayloadTooLargeException(refusal));
    }
    const chunks: Buffer[] = [];
    let size = 0;
    request.on('data', (chunk: Buffer) => {
      size += chunk.length;
      if (size <= limit) chunks.push(chunk);
      else if (size - chunk.length <= limit) reject(new PayloadTooLargeException(refusal));
    });
    request.on('end', () => resolve(Buffer.concat(chunks)));
    request.on('error', () => reject(new BadRequestException('The request was cut off.')));
  });
}
