import {
  type McpServer,
  ProtocolError,
  ProtocolErrorCode,
  RELATED_TASK_META_KEY,
  SdkError,
  SdkErrorCode,
  type ServerContext,
} from '@modelcontextprotocol/server';
import type { CallQuestions } from '../../calls/background/call-questions.service';
import { missingCapabilities } from '../../calls/input-requests';
import type { ClientListener, InputRequest } from '../../common/client-link';
import { InvalidError } from '../../common/refusals';
import { SerialTask } from '../../common/serial-task';
import type { Settings } from '../../config/settings';
import type { StoredCall, StoredResult } from '../../storage/calls/stored-calls.repository';

// Failing to notify a disconnected client must not fail its task.
const ignore = (): void => undefined;

/** On 2025-11-25, the `_meta` of every message that belongs to a task. */
export function relatedTo(taskId: string): Record<string, unknown> {
  return { [RELATED_TASK_META_KEY]: { taskId } };
}

/** The call's stream has ended, so these are sent on the session's stream. */
export function taskListener(
  { server }: McpServer,
  { mcpReq, sessionId }: ServerContext,
  id: string,
): ClientListener {
  const progressToken = mcpReq._meta?.progressToken;
  const _meta = relatedTo(id);
  return {
    log: (message) =>
      void server.sendLoggingMessage({ ...message, _meta }, sessionId).catch(ignore),
    reportProgress: (progress) => {
      if (progressToken === undefined) return;
      const params = { ...progress, progressToken, _meta };
      server.notification({ method: 'notifications/progress', params }).catch(ignore);
    },
  };
}

/** Sends a task's questions on the stream of one `tasks/result`, and stores the replies. */
export class QuestionRelay {
  private readonly sent = new Map<string, AbortController>();
  private readonly updates = new SerialTask(() => this.update().catch(ignore));
  private latest?: StoredCall;

  constructor(
    private readonly questions: CallQuestions,
    private readonly mcp: McpServer,
    private readonly context: ServerContext,
    private readonly limits: Settings['limits'],
  ) {}

  follow(call: StoredCall): void {
    this.latest = call;
    void this.updates.run();
  }

  /** Cancels the client's open questions. The next `tasks/result` asks them again. */
  close(): void {
    this.latest = undefined;
    for (const asking of this.sent.values()) asking.abort();
  }

  private async update(): Promise<void> {
    const open = this.latest && (await this.questions.unanswered(this.latest));
    if (!open || !this.latest) return;
    for (const [key, asking] of this.sent) {
      if (key in open) continue;
      asking.abort();
      this.sent.delete(key);
    }
    // The caller may be using a different client from the one that made the call.
    const capabilities = this.mcp.server.getClientCapabilities();
    for (const [key, request] of Object.entries(open)) {
      if (this.sent.has(key) || missingCapabilities({ request }, capabilities)) continue;
      const asking = new AbortController();
      this.sent.set(key, asking);
      this.relay(this.latest.id, key, request, asking.signal).catch(ignore);
    }
  }

  private async relay(
    id: string,
    key: string,
    { method, params }: InputRequest,
    signal: AbortSignal,
  ): Promise<void> {
    const _meta = { ...(params?._meta as object | undefined), ...relatedTo(id) };
    const options = {
      relatedRequestId: this.context.mcpReq.id,
      signal,
      timeout: this.limits.inputSeconds * 1000,
    };
    const reply = (given: StoredResult): Promise<void> =>
      this.questions.reply(id, { [key]: given });
    try {
      const request = { method, params: { ...params, _meta } };
      await reply({ result: await this.mcp.server.request(request, options) });
    } catch (error) {
      // A refusal or a bad answer is passed to the tool. After a lost connection the question stays
      // open.
      const isBad =
        error instanceof InvalidError ||
        (error instanceof SdkError && error.code === SdkErrorCode.InvalidResult);
      if (signal.aborted || !(isBad || error instanceof ProtocolError)) return;
      const code = error instanceof ProtocolError ? error.code : ProtocolErrorCode.InternalError;
      await reply({ error: { code, message: error.message } });
    }
  }
}
