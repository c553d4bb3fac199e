import type { IncomingMessage, OutgoingHttpHeaders } from 'node:http';
import { attempt } from '../../common/attempt';
import { parseExactJson } from '../../common/exact-json';
import { allItems, MAX_PAGE, path, type Query } from '../../common/rest-client';
import { UnreachableError } from '../errors';
import { exchange, type Route, unreachable } from './exchange';
import { findLocalServer, likelyHomes } from './local-server';
import { refusalOf } from './refusal';
import { parseKey, parseServerUrl } from './target';

const SILENCE_SECONDS = 45;

export interface RequestOptions {
  readonly query?: Query;
  readonly headers?: OutgoingHttpHeaders;
  /** Bytes are sent as they are, and anything else as JSON. */
  readonly body?: object;
  /** For work that the server's own time limits end: a call, or an install. */
  readonly patient?: boolean;
}

/** The REST API of the server at `url`, or else of the one that runs on this machine. */
export class Api {
  /** The key that the user gave, never one that was found. */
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
    const way = await this.route();
    try {
      return (await this.bodyOf(way, await this.open(way, method, route, options))) as T;
    } finally {
      way.agent?.destroy();
    }
  }

  list<T>(route: string, query: Query = {}, most?: number): Promise<T[]> {
    return allItems<T>((page) => this.get(route, { ...query, ...page }), most);
  }

  /** The last `count` entries of a log, and then each new one. Ends only by throwing. */
  async *follow<T>(route: string, query: Query, count: number): AsyncGenerator<T> {
    const way = await this.route();
    const response = await this.open(way, 'GET', route, {
      query: { ...query, limit: Math.min(MAX_PAGE, count) },
    });
    if (response.headers['content-type'] !== 'text/event-stream') await this.bodyOf(way, response);
    let unfinished = '';
    try {
      for await (const text of response.setEncoding('utf8')) {
        const lines = (unfinished + (text as string)).split('\n');
        unfinished = lines.pop() ?? '';
        for (const line of lines)
          if (line.startsWith('data:')) yield parseExactJson(line.slice(5)) as T;
      }
    } catch (cause) {
      throw unreachable(way.url, cause);
    }
    throw unreachable(way.url, new Error('it ended the stream.'));
  }

  /** Found anew for each request: by the next one, something else may have the port. */
  private async route(): Promise<Route> {
    const { givenUrl: url, givenKey: key } = this;
    if (url && key) return { url, key };
    const local = await findLocalServer(this.homes, url);
    if (local) {
      this.homes = [local.home];
      return { ...local, key: key ?? local.key };
    }
    if (url) return { url };
    throw new UnreachableError(
      `Found no server of this user's with its home in ${this.homes.join(' or ')}.\n` +
        'Start one ("mcp-box serve", or "npm start" in a checkout), set MCP_BOX_HOME to the home ' +
        'of one that runs, or give --url and MCP_BOX_KEY.',
    );
  }

  private open(
    way: Route,
    method: string,
    route: string,
    options: RequestOptions,
  ): Promise<IncomingMessage> {
    const { query = {}, headers, body, patient } = options;
    const given = Object.entries(query).filter(([, value]) => value !== undefined);
    const search = given.map(([name, value]) => path`${name}=${String(value)}`).join('&');
    const isBytes = Buffer.isBuffer(body);
    this.url = way.url;
    return exchange(way, {
      method,
      path: `/api/v1${route}${search && `?${search}`}`,
      headers: {
        ...headers,
        ...(body && { 'Content-Type': isBytes ? 'text/plain' : 'application/json' }),
      },
      body: isBytes ? body : body && JSON.stringify(body),
      silenceSeconds: patient ? 0 : SILENCE_SECONDS,
    });
  }

  private async bodyOf({ url, key }: Route, response: IncomingMessage): Promise<unknown> {
    const { statusCode: status = 0, headers } = response;
    const chunks = await response.toArray().catch((cause: unknown) => {
      throw unreachable(url, cause);
    });
    const body = attempt(() => parseExactJson(Buffer.concat(chunks).toString()));
    if (status === 204 || (status < 300 && body !== undefined)) return body;
    throw refusalOf({ url, status, body, location: headers.location, sentKey: key !== undefined });
  }
}
