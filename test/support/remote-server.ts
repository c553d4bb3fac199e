import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import { createServer as createTlsServer } from 'node:https';
import type { AddressInfo } from 'node:net';
import { json } from 'node:stream/consumers';
import { NodeStreamableHTTPServerTransport, toNodeHandler } from '@modelcontextprotocol/node';
import { createMcpHandler, inputRequired, Server, type Tool } from '@modelcontextprotocol/server';
import { SSEServerTransport } from '@modelcontextprotocol/server-legacy/sse';

export type Handler = (request: IncomingMessage, response: ServerResponse) => unknown;

export async function listen(handler: Handler, tls?: { key: string; cert: string }) {
  const serve = (request: IncomingMessage, response: ServerResponse) =>
    void handler(request, response);
  const server = tls ? createTlsServer(tls, serve) : createServer(serve);
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const { port } = server.address() as AddressInfo;
  return {
    host: `127.0.0.1:${port}`,
    origin: `${tls ? 'https' : 'http'}://127.0.0.1:${port}`,
    stop() {
      server.close();
      server.closeAllConnections();
    },
  };
}

export interface RemoteOptions {
  transport?: 'modern' | 'session' | 'stateless' | 'sse';
  revision?: string;
  tls?: { key: string; cert: string };
}

const QUESTION = {
  message: 'Who?',
  requestedSchema: { type: 'object', properties: { name: { type: 'string' } } },
} as const;
const SAMPLE = {
  messages: [{ role: 'user' as const, content: { type: 'text' as const, text: 'Hi' } }],
  maxTokens: 5,
};
const TOOLS = ['echo', 'chatty', 'ask', 'sample', 'wait', 'count'];
const text = (value: unknown) => ({ content: [{ type: 'text' as const, text: String(value) }] });

/** An MCP server on the SDK, which records what it is sent and can be changed while it runs. */
export async function startRemote({ transport = 'session', revision, tls }: RemoteOptions = {}) {
  const sessions = new Map<string, { server: Server; transport: any }>();
  const state = {
    tools: TOOLS.map((name): Tool => ({ name, inputSchema: { type: 'object' } })),
    requests: [] as { url: string; headers: IncomingMessage['headers']; body: any }[],
    waiting: 0,
    /** Returns true where it has dealt with the request itself. */
    intercept: undefined as
      ((request: IncomingMessage, response: ServerResponse, body: any) => unknown) | undefined,
  };

  function build() {
    const capabilities = {
      tools: { listChanged: true },
      ...{ resources: {}, prompts: {}, completions: {}, logging: {} },
    };
    const server = new Server(
      { name: 'vendor', version: '1' },
      { capabilities, ...(revision && { supportedProtocolVersions: [revision] }) },
    );
    let count = 0;
    server.setRequestHandler('tools/list', ({ params }) =>
      params?.cursor
        ? { tools: state.tools.slice(2) }
        : { tools: state.tools.slice(0, 2), nextCursor: 'more' },
    );
    server.setRequestHandler('tools/call', async ({ params }, { mcpReq }) => {
      const answer: any = mcpReq.inputResponses?.answer;
      switch (params.name) {
        case 'echo':
          return text(params.arguments?.text);
        case 'count':
          return text(++count);
        case 'chatty': {
          const progressToken = mcpReq._meta!.progressToken!;
          const progress = { progressToken, progress: 1, total: 2 };
          await mcpReq.notify({ method: 'notifications/progress', params: progress });
          await mcpReq.log('info', params.arguments?.text);
          return text('done');
        }
        case 'ask':
          if (answer) return text(`Hello, ${answer.content.name}`);
          return inputRequired({ inputRequests: { answer: inputRequired.elicit(QUESTION) } });
        case 'sample':
          if (answer) return text(answer.content.text);
          return inputRequired({ inputRequests: { answer: inputRequired.createMessage(SAMPLE) } });
        case 'wait':
          state.waiting++;
          await once(mcpReq.signal, 'abort');
          return text(state.waiting--);
        default:
          throw new Error(`No tool ${params.name}`);
      }
    });
    server.setRequestHandler('resources/list', () => ({
      resources: [{ uri: 'vendor://readme', name: 'readme' }],
    }));
    server.setRequestHandler('resources/templates/list', () => ({
      resourceTemplates: [{ uriTemplate: 'vendor://items/{id}', name: 'item' }],
    }));
    server.setRequestHandler('resources/read', ({ params: { uri } }) => ({
      contents: [{ uri, text: `Read ${uri}` }],
    }));
    server.setRequestHandler('prompts/list', () => ({
      prompts: [{ name: 'intro', arguments: [{ name: 'topic' }] }],
    }));
    server.setRequestHandler('prompts/get', ({ params }) => ({
      messages: [{ role: 'user', content: text(params.arguments?.topic).content[0]! }],
    }));
    server.setRequestHandler('completion/complete', ({ params }) => ({
      completion: { values: [`${params.argument.value}ple`] },
    }));
    return server;
  }

  const modern = toNodeHandler(
    createMcpHandler(build, { legacy: revision ? 'reject' : 'stateless' }),
  );

  async function serveSse(request: IncomingMessage, response: ServerResponse, body: unknown) {
    if (request.method === 'GET') {
      const session = { server: build(), transport: new SSEServerTransport('/messages', response) };
      sessions.set(session.transport.sessionId, session);
      response.on('close', () => sessions.delete(session.transport.sessionId));
      return session.server.connect(session.transport);
    }
    const session = sessions.get(request.url!.split('sessionId=')[1] ?? '');
    if (session) return session.transport.handlePostMessage(request, response, body);
    return response.writeHead(404).end();
  }

  async function serveStreamable(request: IncomingMessage, response: ServerResponse, body: any) {
    const id = request.headers['mcp-session-id'] as string | undefined;
    if (id) {
      const session = sessions.get(id);
      if (session) return session.transport.handleRequest(request, response, body);
      return response.writeHead(404).end();
    }
    const server = build();
    const own: NodeStreamableHTTPServerTransport = new NodeStreamableHTTPServerTransport({
      sessionIdGenerator: transport === 'session' ? randomUUID : undefined,
      enableJsonResponse: transport === 'stateless',
      onsessioninitialized: (opened) => void sessions.set(opened, { server, transport: own }),
      onsessionclosed: (closed) => void sessions.delete(closed),
    });
    await server.connect(own);
    return own.handleRequest(request, response, body);
  }

  const http = await listen(async (request, response) => {
    const body = request.headers['content-type']?.includes('json')
      ? await json(request).catch(() => undefined)
      : undefined;
    state.requests.push({ url: request.url!, headers: request.headers, body });
    if (await state.intercept?.(request, response, body)) return;
    if (transport === 'modern') return modern(request, response, body);
    return (transport === 'sse' ? serveSse : serveStreamable)(request, response, body);
  }, tls);

  return Object.assign(state, http, {
    url: `${http.origin}/mcp`,
    sessions,
    calls: () => state.requests.filter(({ body }) => body?.method === 'tools/call'),
  });
}

export type Remote = Awaited<ReturnType<typeof startRemote>>;
