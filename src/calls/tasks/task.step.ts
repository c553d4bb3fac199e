import { ProtocolError, ProtocolErrorCode, type Result } from '@modelcontextprotocol/server';
import { Injectable } from '@nestjs/common';
import { RulesService } from '../approvals/rules.service';
import { BackgroundStep } from '../background/background.step';
import { type Call, CallRefusedError, type CallStep } from '../call';
import { LongTools } from './long-tools.service';

/** Checks that an MCP client uses tasks as the tool's listing allows. */
@Injectable()
export class TaskStep implements CallStep {
  constructor(
    private readonly longTools: LongTools,
    private readonly rules: RulesService,
    private readonly background: BackgroundStep,
  ) {}

  handle(call: Call, next: () => Promise<Result>): Promise<Result> {
    const { tasks } = call.client;
    if (tasks?.use === 'demanded') return this.admit(call).then(next);
    if (tasks?.use === 'none' && call.target?.definition && call.target.entry.origin?.needsTask)
      return Promise.reject(refused(call, tasks.refusal(call.name)));
    return next();
  }

  private async admit(call: Call): Promise<void> {
    // The client may have its list from a replica that knows of a newer rule.
    await this.rules.catchUp();
    const { caller, received, name } = call;
    const listed = received.method === 'tools/call' ? received.params.name : name;
    if (this.longTools.taskSupportFor(caller)(listed)) return this.background.expectLong(call);
    const message = `The tool "${listed}" does not run as a task. Call it without "task".`;
    throw refused(call, new ProtocolError(ProtocolErrorCode.MethodNotFound, message));
  }
}

/** For the call log. */
function refused(call: Call, error: ProtocolError): ProtocolError {
  call.refusal = new CallRefusedError(error.message, 400);
  return error;
}
