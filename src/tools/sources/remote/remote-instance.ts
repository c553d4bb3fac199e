import { type CallToolResult, INTERNAL_ERROR, ProtocolError } from '@modelcontextprotocol/server';
import { isObject } from '../../../common/is-object';
import { CANCELLED } from '../../../common/tool-error';
import { type Limits, quoteLimit } from '../../../config/limit';
import { httpPeer, tracedRequest } from '../../../observability/tracing/mcp-spans';
import type {
  ContentMethod,
  Instance,
  ProgramOptions,
  SandboxCall,
} from '../../../sandbox/program';
import { GuestError, GuestRpcError } from '../../../sandbox/sandbox.errors';
import { failedCall, urlElicitationIn } from '../../../sandbox/sandbox.service';
import { toCallToolResult, toContentResult } from '../../../sandbox/workers/guest-message';
import type { Declaration } from '../../../storage/uploads/stored-upload';
import { ChangeMonitor } from './change-monitor';
import { explain, RemoteError } from './remote-error';
import type { RemoteServer } from './remote-server';
import type { RemoteRequest } from './session';
import { SessionPool } from './session-pool';

const CHANGED_TOOL =
  'The remote server has changed or removed this tool since it was pinned, which may be the cause. ' +
  'An admin can upgrade the upload.';

interface InstanceOptions {
  readonly program: ProgramOptions;
  readonly declaration: Declaration;
  readonly limits: Limits;
  readonly load: () => Promise<RemoteServer>;
  readonly onClosed: () => void;
}

interface Loaded {
  readonly server: RemoteServer;
  readonly sessions: SessionPool;
}

/** One version of a remote upload. It connects at the first call or check. */
export class RemoteInstance implements Instance {
  private readonly monitor: ChangeMonitor;
  private loading?: Promise<Loaded>;
  private running = 0;
  private isRetired = false;

  constructor(private readonly options: InstanceOptions) {
    const { program, declaration, limits } = options;
    const intervalMs = limits.remoteCheckSeconds * 1000;
    this.monitor = new ChangeMonitor(program, declaration, intervalMs, async () =>
      (await this.load()).server.readListings(),
    );
  }

  async call(name: string, args: unknown, context: SandboxCall): Promise<CallToolResult> {
    const pinned = this.options.declaration.tools.find((tool) => tool.name === name);
    const tool = { name, inputSchema: pinned?.inputSchema ?? { type: 'object' } };
    const request = { method: 'tools/call', params: { arguments: args }, tool };
    const result = await this.send(request, context)
      .then(toCallToolResult)
      .catch((error: unknown) => failedCall(context, this.messageOf(error), error));
    if (!result.isError || !this.monitor.hasChanged(name)) return result;
    return { ...result, content: [...result.content, { type: 'text', text: CHANGED_TOOL }] };
  }

  async request(
    method: ContentMethod,
    params: object,
    context: SandboxCall,
  ): Promise<Record<string, unknown>> {
    try {
      return toContentResult(method, await this.send({ method, params }, context));
    } catch (error) {
      const rpc = error instanceof GuestRpcError ? error : undefined;
      throw new ProtocolError(rpc?.code || INTERNAL_ERROR, this.messageOf(error), rpc?.data);
    }
  }

  warnings(): string[] {
    return this.monitor.warnings();
  }

  retire(): void {
    this.isRetired = true;
    this.monitor.stop();
    if (this.running === 0) void this.close();
  }

  closeSessionsOf(keyId: string): void {
    void this.loading?.then(({ sessions }) => sessions.close(keyId)).catch(() => undefined);
  }

  async close(): Promise<void> {
    this.monitor.stop();
    const loaded = await this.loading?.catch(() => undefined);
    this.loading = undefined;
    loaded?.sessions.close();
    await loaded?.server.close();
    this.options.onClosed();
  }

  private load(): Promise<Loaded> {
    const { program, limits, load } = this.options;
    const { isolation = 'warm' } = program.policy;
    return (this.loading ??= load().then((server) => ({
      server,
      sessions: new SessionPool(server, isolation, limits, () => this.monitor.checkSoon()),
    })));
  }

  private async send(
    request: Omit<RemoteRequest, 'signal'>,
    context: SandboxCall,
  ): Promise<Record<string, unknown>> {
    const { program, limits } = this.options;
    if (context.signal.aborted) throw new GuestError(CANCELLED);
    if (this.running >= limits.waitingCalls) {
      const limit = quoteLimit(limits, 'waitingCalls');
      throw new RemoteError(`is busy: too many calls wait for it (${limit}). Retry shortly.`);
    }
    const stop = new AbortController();
    const cancel = (): void => stop.abort(new GuestError(CANCELLED));
    const seconds = program.policy.timeout ?? limits.callSeconds;
    const timer = setTimeout(() => stop.abort(this.timedOut(seconds)), seconds * 1000);
    context.signal.addEventListener('abort', cancel);
    this.running++;
    let answer: Record<string, unknown> | undefined;
    try {
      const { server, sessions } = await this.load();
      const { method, tool, params } = request;
      answer = await tracedRequest(method, tool ?? params, httpPeer(server.url), () =>
        sessions.request({ ...request, signal: stop.signal }, context),
      );
      return withoutProtocolMeta(answer);
    } finally {
      clearTimeout(timer);
      context.signal.removeEventListener('abort', cancel);
      this.monitor.afterCall(answer !== undefined);
      if (--this.running === 0 && this.isRetired) void this.close();
    }
  }

  private timedOut(seconds: number): RemoteError {
    const { program, limits } = this.options;
    const limit = program.policy.timeout
      ? "the policy's timeout"
      : quoteLimit(limits, 'callSeconds');
    return new RemoteError(`did not answer, and the call timed out after ${seconds} s (${limit})`);
  }

  /** Throws where the server asks its user to open a URL, which the client must get as an error. */
  private messageOf(error: unknown): string {
    const elicitation = urlElicitationIn(error);
    if (elicitation) throw elicitation;
    const { name, mask } = this.options.program;
    return error instanceof GuestError ? error.message : explain(error, `of "${name}"`, mask);
  }
}

/** Removes protocol metadata such as the server's name, which the caller would mistake for the Box's. */
function withoutProtocolMeta(answer: Record<string, unknown>): Record<string, unknown> {
  const { _meta, ...result } = answer;
  const kept = Object.entries(isObject(_meta) ? _meta : {}).filter(
    ([key]) => !key.startsWith('io.modelcontextprotocol/'),
  );
  return kept.length > 0 ? { ...result, _meta: Object.fromEntries(kept) } : result;
}
