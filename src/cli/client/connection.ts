import { once } from 'node:events';
import { type Agent, type IncomingMessage, type OutgoingHttpHeaders, request } from 'node:http';
import { request as httpsRequest } from 'node:https';
import type { Socket } from 'node:net';
import { Readable } from 'node:stream';
import { UnreachableError } from '../errors';

/** How to reach one server, for one request. */
export interface Connection {
  readonly url: URL;
  /** Connected to in place of the URL's host. */
  readonly address?: string;
  readonly key?: string;
  readonly agent?: Agent;
  /** The socket on which the server proved its identity. The request is sent on no other. */
  readonly socket?: Socket;
}

export interface Message {
  readonly method: string;
  /** Sent as it is: a URL would resolve a name such as `..`. */
  readonly path: string;
  readonly headers?: OutgoingHttpHeaders;
  readonly body?: string | Buffer | Readable;
  /** The idle timeout; 0 means none. */
  readonly silenceSeconds: number;
}

const CAUSES: Record<string, string> = {
  ECONNREFUSED: 'nothing listens there. Is the server running?',
  ENOTFOUND: 'no such host is known.',
  ECONNRESET: 'the connection was closed.',
  EPROTO: 'it does not speak TLS. Try http://.',
};

export function unreachable(url: URL, cause: unknown): UnreachableError {
  const { code = '', message } = cause as NodeJS.ErrnoException;
  return new UnreachableError(`No answer from ${url.origin}: ${CAUSES[code] ?? message}`, {
    cause,
  });
}

/** Uses node:http, since `fetch` can neither be tied to one socket nor send a path unchanged. */
export async function sendRequest(
  { url, address, key, agent, socket }: Connection,
  message: Message,
): Promise<IncomingMessage> {
  const { body } = message;
  const send = url.protocol === 'https:' ? httpsRequest : request;
  const outgoing = send(url, {
    ...(address && { hostname: address }),
    method: message.method,
    path: url.pathname.replace(/\/+$/, '') + message.path,
    headers: { Host: url.host, ...message.headers, ...(key && { Authorization: `Bearer ${key}` }) },
    agent: agent ?? false,
    timeout: message.silenceSeconds * 1000,
  });
  outgoing.on('timeout', () =>
    outgoing.destroy(new Error(`it was silent for ${message.silenceSeconds} s.`)),
  );
  outgoing.once('socket', (given) => {
    if (socket && given !== socket) outgoing.destroy(new Error('the connection was closed.'));
    else if (!(body instanceof Readable)) outgoing.end(body);
    else body.on('error', (error) => outgoing.destroy(error)).pipe(outgoing);
  });
  // The server may answer before it has been sent everything.
  if (body instanceof Readable) outgoing.once('response', () => body.destroy());
  // An error after the response has begun reaches whoever reads the body.
  outgoing.on('error', () => undefined);
  try {
    return ((await once(outgoing, 'response')) as [IncomingMessage])[0];
  } catch (cause) {
    throw unreachable(url, cause);
  }
}
