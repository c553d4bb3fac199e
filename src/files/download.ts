import { createReadStream } from 'node:fs';
import type { IncomingMessage } from 'node:http';
import type { Readable } from 'node:stream';
import { create as contentDisposition } from 'content-disposition';
import type { FastifyReply } from 'fastify';
import { UNKNOWN_TYPE } from '../common/file-values';
import type { Settings } from '../config/settings';
import type { StoredFile } from './stored-file';

/** Where the client of this request downloads files: `route` on the port that it has reached. */
export function filesUrlFor(
  { access }: Settings,
  { headers }: IncomingMessage,
  route = '',
): string {
  if (access.publicUrl) return `${access.publicUrl}files/`;
  const scheme = headers['x-forwarded-proto'] === 'https' ? 'https' : 'http';
  return `${scheme}://${headers.host}${route}/files/`;
}

/** Sets the headers, and returns the body. A tool chose the content, so no browser may render or run it. */
export function startDownload(file: StoredFile, reply: FastifyReply): Readable {
  void reply.headers({
    'Content-Type': UNKNOWN_TYPE,
    'Content-Length': file.size,
    'Content-Disposition': contentDisposition(file.name),
    'Content-Security-Policy': "sandbox; default-src 'none'",
    'Cross-Origin-Resource-Policy': 'same-origin',
    'X-Content-Type-Options': 'nosniff',
    'Cache-Control': 'no-store',
  });
  const body = createReadStream(file.hold().path).once('close', () => file.release());
  // Fastify leaves the stream open where it sends no body.
  reply.raw.once('close', () => body.destroy());
  return body;
}
