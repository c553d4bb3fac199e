import { Ctx, Payload } from '@nestjs/microservices';
import { McpController, Tool, ToolScopes } from '@rekog/mcp-nest';
import { z } from 'zod';
import { WholeResult } from '../../catalogue/builtin-tool';
import type { CallContext } from '../../catalogue/call-context';
import { hints, Toolset } from '../../catalogue/tool.decorators';
import { CALL_STATUSES, isOpen } from '../../storage/calls/stored-calls.repository';
import { describeStatus, openCallResult } from './call-status';
import { OwnCalls } from './own-calls.service';

/** Most clients give up on a request after a minute. */
const MAX_WAIT_SECONDS = 50;
const MAX_LISTED = 50;

const getCallInput = z.object({
  call_id: z.string().optional().describe('Leave it out to list your latest calls'),
  wait: z
    .number()
    .min(0)
    .default(30)
    .describe(`Seconds to wait for its end, up to ${MAX_WAIT_SECONDS}`),
});

const cancelCallInput = z.object({ call_id: z.string() });
const cancelCallResult = z.object({
  call_id: z.string(),
  status: z.enum(CALL_STATUSES),
  message: z.string(),
});

@McpController()
@Toolset('calls')
export class BackgroundTools {
  constructor(private readonly calls: OwnCalls) {}

  @Tool({
    name: 'get_call',
    title: 'Get the result of a call',
    description:
      'Get the result of a call that answered with a call_id, because it needs approval or takes long. ' +
      'If it has not ended after the wait, you get its status: call this again.',
    annotations: hints('readOnly', 'idempotent'),
    parameters: getCallInput,
  })
  @ToolScopes(['call'])
  async getCall(
    @Payload() { call_id, wait }: z.output<typeof getCallInput>,
    @Ctx() { caller, signal, reportProgress }: CallContext,
  ): Promise<WholeResult | object> {
    if (call_id === undefined) {
      const latest = (await this.calls.list(caller)).slice(0, MAX_LISTED);
      return {
        calls: latest.map(({ id, tool, status, created_at }) => ({
          call_id: id,
          tool,
          status,
          created_at,
        })),
      };
    }
    let reported = -Infinity;
    const call = await this.calls.wait(
      caller,
      call_id,
      Math.min(wait, MAX_WAIT_SECONDS),
      signal,
      ({ progress }) => {
        if (!progress || progress.progress <= reported) return;
        reported = progress.progress;
        reportProgress(progress);
      },
    );
    return new WholeResult(isOpen(call) ? openCallResult(call) : await this.calls.resultOf(call));
  }

  @Tool({
    name: 'cancel_call',
    title: 'Cancel a call',
    description:
      'Stop a call of yours that answered with a call_id, or withdraw its request for approval.',
    annotations: hints('destructive', 'idempotent'),
    parameters: cancelCallInput,
    outputSchema: cancelCallResult,
  })
  @ToolScopes(['call'])
  async cancelCall(
    @Payload() { call_id }: z.output<typeof cancelCallInput>,
    @Ctx() { caller, signal }: CallContext,
  ): Promise<z.output<typeof cancelCallResult>> {
    const call = await this.calls.cancel(caller, call_id, signal);
    const { status } = call;
    const told = {
      running: 'It has been told to stop.',
      completed: 'It had already run to its end.',
    };
    return {
      call_id,
      status,
      message: status === 'running' || status === 'completed' ? told[status] : describeStatus(call),
    };
  }
}
