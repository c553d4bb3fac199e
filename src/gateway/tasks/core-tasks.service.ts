import {
  type McpServer,
  ProtocolError,
  ProtocolErrorCode,
  type Result,
  type ServerContext,
  type Tool,
} from '@modelcontextprotocol/server';
import { Injectable } from '@nestjs/common';
import { z } from 'zod';
import type { Caller } from '../../access/caller';
import { CallQuestions } from '../../calls/background/call-questions.service';
import { describeCancellation } from '../../calls/background/call-status';
import { OwnCalls } from '../../calls/background/own-calls.service';
import type { TaskLink } from '../../calls/call';
import { LongTools } from '../../calls/tasks/long-tools.service';
import { errorTextOf, isToolError, toolError } from '../../common/tool-error';
import { Settings } from '../../config/settings';
import { isOpen, type StoredCall } from '../../storage/calls/stored-calls.repository';
import { QuestionRelay, relatedTo, taskListener } from './task-messages';
import { taskOf, withProtocolErrors } from './task-view';

const { InvalidParams, InternalError, MethodNotFound } = ProtocolErrorCode;
const CAPABILITY = { tasks: { list: {}, cancel: {}, requests: { tools: { call: {} } } } };
const PAGE_SIZE = 100;
const oneTask = { params: z.object({ taskId: z.string() }) };
const onePage = {
  params: z.object({
    cursor: z
      .string()
      .regex(/^[\da-z]{20}$/, 'expected the nextCursor of an earlier page')
      .optional(),
  }),
};

export const WITHOUT_TASK: TaskLink = {
  use: 'none',
  refusal: (tool) =>
    new ProtocolError(
      MethodNotFound,
      `The tool "${tool}" runs only as a task. Call it with "task", from a client that has tasks.`,
    ),
};

/** Tasks on 2025-11-25, where they are part of the protocol and the client asks for each. */
@Injectable()
export class CoreTasks {
  constructor(
    private readonly calls: OwnCalls,
    private readonly questions: CallQuestions,
    private readonly longTools: LongTools,
    private readonly settings: Settings,
  ) {}

  withTaskSupport(caller: Caller, tools: Tool[]): Tool[] {
    if (!this.longTools.hasAny(caller)) return tools;
    const supportOf = this.longTools.taskSupportFor(caller);
    return tools.map((tool) => {
      const taskSupport = supportOf(tool.name);
      return taskSupport ? { ...tool, execution: { taskSupport } } : tool;
    });
  }

  /** Handles a call with `task`. The requested `ttl` is ignored in favour of the server's setting. */
  linkFor(mcp: McpServer, context: ServerContext): TaskLink {
    return {
      use: 'demanded',
      // The SDK rejects a call result without `content`. `bind` removes it again.
      created: (call) => ({ content: [], task: { ...this.view(call), status: 'working' } }),
      listenerFor: (id) => taskListener(mcp, context, id),
    };
  }

  bind(mcp: McpServer, callerAt: (context: ServerContext) => Caller): void {
    const { server } = mcp;
    // A server for a single sessionless request is already connected, and never sees `initialize`.
    if (!mcp.isConnected()) server.registerCapabilities(CAPABILITY);
    server.use('tools/call', async (request, context, next) => {
      const result = await next(request, context);
      if (request.params?.task === undefined) return result;
      // It was refused before it became a task, and the client can read nothing but a task or an error.
      if (isToolError(result)) throw new ProtocolError(InvalidParams, errorTextOf(result));
      return { task: result.task };
    });
    const handle = (
      method: string,
      handler: (caller: Caller, id: string, context: ServerContext) => Promise<Result>,
    ): void =>
      server.setRequestHandler(method, oneTask, ({ taskId }, context) =>
        withProtocolErrors(handler)(callerAt(context), taskId, context),
      );
    handle('tasks/get', async (caller, id) => this.view(await this.calls.find(caller, id)));
    handle('tasks/result', (caller, id, context) => this.result(caller, id, mcp, context));
    handle('tasks/cancel', (caller, id) => this.cancel(caller, id));
    server.setRequestHandler('tasks/list', onePage, ({ cursor }, context) =>
      withProtocolErrors(() => this.list(callerAt(context), cursor))(),
    );
  }

  private view(call: StoredCall): Result {
    const { ttlMs, pollIntervalMs, ...task } = taskOf(call, this.settings.approvals.keptSeconds);
    return { ...task, ttl: ttlMs, pollInterval: pollIntervalMs };
  }

  /** Newest first. A cursor is the last id of its page, and ids sort by time. */
  private async list(caller: Caller, cursor?: string): Promise<Result> {
    const left = (await this.calls.list(caller)).filter(({ id }) => !cursor || id < cursor);
    const page = left.slice(0, PAGE_SIZE);
    return {
      tasks: page.map((call) => this.view(call)),
      nextCursor: left.length > PAGE_SIZE ? page.at(-1)?.id : undefined,
    };
  }

  private async cancel(caller: Caller, id: string): Promise<Result> {
    const call = await this.calls.requestCancel(caller, id);
    if (call) return this.view(call);
    throw new ProtocolError(InvalidParams, 'The task has ended, so it cannot be cancelled.');
  }

  /** Waits for the task to end, and forwards its questions to the client meanwhile. */
  private async result(
    caller: Caller,
    id: string,
    mcp: McpServer,
    context: ServerContext,
  ): Promise<Result> {
    const relay = new QuestionRelay(this.questions, mcp, context, this.settings.limits);
    const call = await this.calls
      .wait(caller, id, Infinity, context.mcpReq.signal, (each) => relay.follow(each))
      .finally(() => relay.close());
    if (isOpen(call) && !call.cancel_requested)
      throw new ProtocolError(InternalError, 'The server is stopping. Ask for the result again.');
    const result: Result = call.cancel_requested
      ? toolError(describeCancellation(call))
      : await this.calls.exactResultOf(call);
    return { ...result, _meta: { ...result._meta, ...relatedTo(id) } };
  }
}
