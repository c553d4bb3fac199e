import type { IncomingMessage, OutgoingHttpHeaders } from 'node:http';
import type { Socket } from 'node:net';
import { text as readText } from 'node:stream/consumers';
import { attempt } from '../../common/attempt';
import { parseExactJson, parseVerbatimJson } from '../../common/exact-json';
import { isObject } from '../../common/is-object';
import { allItems, ApiError, MAX_PAGE, path, type Query } from '../../common/rest-client';
import { UnreachableError, UsageError } from '../errors';
import { type Connection, type Message, sendRequest, unreachable } from './connection';
import { FormBody } from './form-body';
import { findLocalServer, likelyHomes } from './local-server';

const SILENCE_SECONDS = 45;
const NO_KEY_HINT = 'This command found no key to send. Set MCP_BOX_KEY to one.';

export interface RequestOptions {
  readonly query?: Query;
  readonly headers?: OutgoingHttpHeaders;
  /** Bytes and forms are sent as they are, and anything else as JSON. */
  readonly body?: object;
  /** For requests that the server times out itself, such as a call or an install. */
  readonly noTimeout?: boolean;
}

/** The REST API of the server at `url`, or else of the one that runs on this machine. */
export class Api {
  /** The key that the user gave, never the admin key found on this machine. */
  readonly givenKey = parseKey(process.env.MCP_BOX_KEY);
  private readonly givenUrl?: URL;
  private homes = likelyHomes();
  /** Where the last request went. */
  url?: URL;

  constructor(url?: string) {
    this.givenUrl = url === undefined ? undefined : parseServerUrl(url);
  }

  get<T>(route: string, query?: Query): Promise<T> {
    return this.send('GET', route, { query });
  }

  async send<T = void>(method: string, route: string, options: RequestOptions = {}): Promise<T> {
    const connection = await this.connect();
    let socket: Socket | undefined;
    try {
      const response = await this.open(connection, method, route, options);
      socket = response.socket;
      return (await this.bodyOf(connection, response)) as T;
    } finally {
      // A form that was refused early has not ended, and would keep the command from exiting.
      socket?.destroy();
      connection.agent?.destroy();
    }
  }

  /** The bytes of a file, as they arrive. */
  async *download(route: string): AsyncGenerator<Buffer> {
    const connection = await this.connect();
    try {
      const response = await this.open(connection, 'GET', route, {});
      if (response.statusCode !== 200) await this.bodyOf(connection, response);
      yield* response as AsyncIterable<Buffer>;
    } finally {
      connection.agent?.destroy();
    }
  }

  list<T>(route: string, query: Query = {}, most?: number): Promise<T[]> {
    return allItems<T>((page) => this.get(route, { ...query, ...page }), most);
  }

  /** The last `count` entries of a log, and then each new one. Ends only by throwing. */
  async *follow<T>(route: string, query: Query, count: number): AsyncGenerator<T> {
    const connection = await this.connect();
    const response = await this.open(connection, 'GET', route, {
      query: { ...query, limit: Math.min(MAX_PAGE, count) },
    });
    if (response.headers['content-type'] !== 'text/event-stream')
      await this.bodyOf(connection, response);
    let unfinished = '';
    try {
      for await (const text of response.setEncoding('utf8')) {
        const lines = (unfinished + (text as string)).split('\n');
        unfinished = lines.pop() ?? '';
        for (const line of lines)
          if (line.startsWith('data:')) yield parseExactJson(line.slice(5)) as T;
      }
    } catch (cause) {
      throw unreachable(connection.url, cause);
    }
    throw unreachable(connection.url, new Error('it ended the stream.'));
  }

  /** Looked up for each request, since another program may have taken the port since the last one. */
  private async connect(): Promise<Connection> {
    const { givenUrl: url, givenKey: key } = this;
    if (url && key) return { url, key };
    const local = await findLocalServer(this.homes, url);
    if (local) {
      this.homes = [local.home];
      return { ...local, key: key ?? local.key };
    }
    if (url) return { url };
    throw new UnreachableError(
      `Found no server of yours running with its home in ${this.homes.join(' or ')}.\n` +
        'Start one ("mcp-box serve", or "npm start" in a checkout), set MCP_BOX_HOME to the home ' +
        'of one that runs, or give --url and MCP_BOX_KEY.',
    );
  }

  private open(
    connection: Connection,
    method: string,
    route: string,
    options: RequestOptions,
  ): Promise<IncomingMessage> {
    const { query = {}, headers, body, noTimeout } = options;
    const given = Object.entries(query).filter(([, value]) => value !== undefined);
    const search = given.map(([name, value]) => path`${name}=${String(value)}`).join('&');
    const encoded = body && encodeBody(body);
    this.url = connection.url;
    return sendRequest(connection, {
      method,
      path: `/api/v1${route}${search && `?${search}`}`,
      headers: { ...headers, ...encoded?.headers },
      body: encoded?.body,
      silenceSeconds: noTimeout ? 0 : SILENCE_SECONDS,
    });
  }

  private async bodyOf(connection: Connection, response: IncomingMessage): Promise<unknown> {
    const { statusCode: status = 0 } = response;
    const text = await readText(response).catch((cause: unknown) => {
      throw unreachable(connection.url, cause);
    });
    const body = attempt(() => parseVerbatimJson(text));
    if (status === 204 || (status < 300 && body !== undefined)) return body;
    throw errorOf(connection, response, body);
  }
}

function encodeBody(body: object): Pick<Message, 'headers' | 'body'> {
  if (body instanceof FormBody) return { headers: body.headers, body: body.stream() };
  if (Buffer.isBuffer(body)) return { headers: { 'Content-Type': 'text/plain' }, body };
  return { headers: { 'Content-Type': 'application/json' }, body: JSON.stringify(body) };
}

/** The admin port's address, as a person would type or paste it. */
function parseServerUrl(text: string): URL {
  const whole = text.includes('://') ? text.trim() : `http://${text.trim()}`;
  const url = URL.canParse(whole) ? new URL(whole) : undefined;
  if (url?.username || url?.password) {
    throw new UsageError('The URL must not hold a password. Put the key in MCP_BOX_KEY.');
  }
  if (!url || !/^https?:$/.test(url.protocol)) {
    throw new UsageError(`${JSON.stringify(text)} is not a URL such as http://localhost:47071.`);
  }
  return new URL(url.origin + url.pathname.replace(/\/api\/v1\/?$/, ''));
}

function parseKey(text = ''): string | undefined {
  const key = text.trim();
  if (/^[\x21-\x7e]*$/.test(key)) return key || undefined;
  throw new UsageError('MCP_BOX_KEY must be the key alone: printable ASCII with no spaces.');
}

/** The error to show for an unexpected response. */
function errorOf({ url, key }: Connection, response: IncomingMessage, body: unknown): Error {
  const { statusCode: status = 0, headers } = response;
  if (isObject(body) && typeof body.error === 'string' && 'statusCode' in body) {
    const hint = !key && (status === 401 || status === 403) ? `\n${NO_KEY_HINT}` : '';
    return new ApiError(
      status,
      body.error + hint,
      typeof body.line === 'number' ? body.line : undefined,
      body,
    );
  }
  if (isObject(body) && 'jsonrpc' in body) {
    const guess =
      url.port &&
      `, the next one up: --url ${url.protocol}//${url.hostname}:${Number(url.port) + 1}`;
    return new UnreachableError(
      `${url.origin} is the MCP port. These commands use the admin port${guess}`,
    );
  }
  // A redirect is not followed, as the key would go with it.
  const said = headers.location
    ? `redirects to ${headers.location}`
    : `answered with status ${status}`;
  return new UnreachableError(
    `${url.href} ${said}, which MCP Box's admin API would not. Check --url.`,
  );
}
