import { HttpConnection } from './http-connection';
import type { HttpReply } from './http-reply';

/** The ways to call a tool over streamable HTTP. */
export const FORMS = ['2025 sessionless', '2025 session', '2026-07-28'] as const;
export type Form = (typeof FORMS)[number];

export interface Endpoint {
  /** Several where a server has several processes. Connections are dealt out to them in turn. */
  readonly ports: readonly number[];
  readonly form: Form;
  readonly key?: string;
}

interface Message {
  readonly id?: number;
  readonly result?: {
    readonly isError?: boolean;
    readonly content?: { text?: string }[];
    readonly tools?: unknown[];
  };
}

const REVISION_2025 = '2025-11-25';
const CLIENT_INFO = { name: 'bench', version: '1' };
const META_2026 = {
  'io.modelcontextprotocol/protocolVersion': '2026-07-28',
  'io.modelcontextprotocol/clientInfo': CLIENT_INFO,
  'io.modelcontextprotocol/clientCapabilities': {},
};

/** The least client that speaks each form correctly, on one connection. */
export class McpClient {
  private headers =
    'Content-Type: application/json\r\nAccept: application/json, text/event-stream\r\n';
  private lastId = 0;

  private constructor(
    private readonly connection: HttpConnection,
    private readonly form: Form,
  ) {}

  static async connect({ ports, form, key }: Endpoint, turn = 0): Promise<McpClient> {
    const port = ports[turn % ports.length] ?? 0;
    const client = new McpClient(await HttpConnection.open(port), form);
    client.headers += `MCP-Protocol-Version: ${form === '2026-07-28' ? form : REVISION_2025}\r\n`;
    if (key) client.headers += `Authorization: Bearer ${key}\r\n`;
    if (form === '2025 session') await client.openSession();
    return client;
  }

  /** The text of the tool's result. Any other reply is an error. */
  async callTool(name: string, args: object): Promise<string> {
    const id = ++this.lastId;
    const is2026 = this.form === '2026-07-28';
    const params = { name, arguments: args, _meta: is2026 ? META_2026 : undefined };
    const routing = is2026 ? `Mcp-Method: tools/call\r\nMcp-Name: ${name}\r\n` : '';
    return resultText(await this.post({ id, method: 'tools/call', params }, routing), id);
  }

  /** The time ends with the reply's last byte, before it is parsed. */
  async listTools(): Promise<{ count?: number; ms: number }> {
    const is2026 = this.form === '2026-07-28';
    const request = {
      id: ++this.lastId,
      method: 'tools/list',
      params: is2026 ? { _meta: META_2026 } : {},
    };
    const sent = performance.now();
    const reply = await this.post(request, is2026 ? 'Mcp-Method: tools/list\r\n' : '');
    const ms = performance.now() - sent;
    return { count: messageIn(reply).result?.tools?.length, ms };
  }

  async close(): Promise<void> {
    if (this.form === '2025 session') await this.connection.request('DELETE', '/mcp', this.headers);
    this.connection.close();
  }

  private async openSession(): Promise<void> {
    const params = { protocolVersion: REVISION_2025, capabilities: {}, clientInfo: CLIENT_INFO };
    const reply = await this.post({ id: 0, method: 'initialize', params });
    const session = /^mcp-session-id: *(\S+)/im.exec(reply.head)?.[1];
    if (!session) throw new Error(`No session was opened: ${reply.status} ${reply.body}`);
    this.headers += `Mcp-Session-Id: ${session}\r\n`;
    await this.post({ method: 'notifications/initialized' });
  }

  private post(message: object, extraHeaders = ''): Promise<HttpReply> {
    const body = `{"jsonrpc":"2.0",${JSON.stringify(message).slice(1)}`;
    return this.connection.request('POST', '/mcp', this.headers + extraHeaders, body);
  }
}

/** Sent as JSON or as an event stream. */
function messageIn({ status, body }: HttpReply): Message {
  const json = body.startsWith('{') ? body : body.match(/(?<=^data: ?)\{.*/gm)?.at(-1);
  return status === 200 && json ? (JSON.parse(json) as Message) : {};
}

/** The text of the successful result of request `id`. */
export function resultText(reply: HttpReply, id: number): string {
  const message = messageIn(reply);
  const text = message.result?.content?.[0]?.text;
  if (message.id === id && !message.result?.isError && text !== undefined) return text;
  throw new Error(`Request ${id} was answered with ${reply.status} ${reply.body}`);
}
