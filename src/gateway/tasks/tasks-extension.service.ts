import { GetTaskParamsSchema, TASKS_EXTENSION_ID } from '@modelcontextprotocol/core/ext/tasks';
import {
  type ClientCapabilities,
  type McpServer,
  MissingRequiredClientCapabilityError,
  ProtocolError,
  ProtocolErrorCode,
  type Result,
  type ServerContext,
} from '@modelcontextprotocol/server';
import { declaresTasksExtension } from '@modelcontextprotocol/server/ext/tasks';
import { Injectable } from '@nestjs/common';
import type { Caller } from '../../access/caller';
import { CallQuestions } from '../../calls/background/call-questions.service';
import { OwnCalls } from '../../calls/background/own-calls.service';
import type { TaskLink } from '../../calls/call';
import { Settings } from '../../config/settings';
import { taskOf, withProtocolErrors } from './task-view';

const EXTENSION = { extensions: { [TASKS_EXTENSION_ID]: {} } };

const UNDECLARED: TaskLink = {
  use: 'none',
  refusal: (tool) => lacksExtension(`The tool "${tool}" runs only as a task, so it`),
};

/** Tasks on 2026-07-28, where the server decides which call becomes one. */
@Injectable()
export class TasksExtension {
  private readonly declared: TaskLink = {
    use: 'accepted',
    created: (call) => ({
      resultType: 'task',
      ...taskOf(call, this.settings.approvals.keptSeconds),
      status: 'working',
    }),
  };

  constructor(
    private readonly calls: OwnCalls,
    private readonly questions: CallQuestions,
    private readonly settings: Settings,
  ) {}

  linkFor(capabilities: ClientCapabilities | undefined): TaskLink {
    return capabilities?.extensions?.[TASKS_EXTENSION_ID] ? this.declared : UNDECLARED;
  }

  bind({ server }: McpServer, callerAt: (context: ServerContext) => Caller): void {
    server.registerCapabilities(EXTENSION);
    // The SDK gives every answer to a call a `content`.
    server.use('tools/call', async (request, context, next) => {
      const result = await next(request, context);
      return isTask(result) ? { ...result, content: undefined } : result;
    });
    const handle = (
      method: string,
      handler: (caller: Caller, id: string, context: ServerContext) => Promise<Result>,
    ): void =>
      server.setRequestHandler(method, { params: GetTaskParamsSchema }, ({ taskId }, context) => {
        if (!declaresTasksExtension(context)) throw lacksExtension(method);
        return withProtocolErrors(handler)(callerAt(context), taskId, context);
      });
    handle('tasks/get', (caller, id) => this.get(caller, id));
    handle('tasks/update', (caller, id, context) => this.update(caller, id, context));
    handle('tasks/cancel', (caller, id) => this.calls.requestCancel(caller, id).then(() => ({})));
  }

  private async get(caller: Caller, id: string): Promise<Result> {
    const call = await this.calls.find(caller, id);
    const task = taskOf(call, this.settings.approvals.keptSeconds);
    if (task.status === 'working' || task.status === 'cancelled') return task;
    if (task.status === 'input_required') {
      const inputRequests = await this.questions.unanswered(call);
      const isAnswered = Object.keys(inputRequests).length === 0;
      return isAnswered ? { ...task, status: 'working' } : { ...task, inputRequests };
    }
    if (call.status === 'interrupted') {
      const error = { code: ProtocolErrorCode.InternalError, message: task.statusMessage };
      return { ...task, error };
    }
    // Here `failed` is for JSON-RPC errors alone. A tool's error or a denial is a result.
    try {
      const result = { ...(await this.calls.resultOf(call)), resultType: 'complete' };
      return { ...task, status: 'completed', result };
    } catch (error) {
      if (!(error instanceof ProtocolError)) throw error;
      return { ...task, error: { code: error.code, message: error.message, data: error.data } };
    }
  }

  private async update(caller: Caller, id: string, { mcpReq }: ServerContext): Promise<Result> {
    // The SDK removes them from the params, and drops any that is not a bare result.
    const { inputResponses, droppedInputResponseKeys = [] } = mcpReq;
    if (!inputResponses || droppedInputResponseKeys.length > 0) {
      const problem = 'tasks/update needs "inputResponses", with a bare result under each key.';
      throw new ProtocolError(ProtocolErrorCode.InvalidParams, problem);
    }
    await this.calls.find(caller, id);
    const replies = Object.entries(inputResponses as Record<string, Result>).map(
      ([key, result]) => [key, { result }] as const,
    );
    await this.questions.reply(id, Object.fromEntries(replies));
    return {};
  }
}

function isTask(result: object): boolean {
  return 'resultType' in result && result.resultType === 'task';
}

function lacksExtension(subject: string): ProtocolError {
  return new MissingRequiredClientCapabilityError(
    { requiredCapabilities: EXTENSION },
    `${subject} needs a client that declares the extension "${TASKS_EXTENSION_ID}".`,
  );
}
