import { type CallToolResult, ProtocolError } from '@modelcontextprotocol/server';
import { Injectable } from '@nestjs/common';
import type { Caller } from '../../access/caller';
import { CallRegistry } from '../../calls/call-registry.service';
import { CallService } from '../../calls/call.service';
import type { CallContext } from '../../catalogue/call-context';
import { toolError } from '../../common/tool-error';
import { isUrlElicitation, urlElicitationResult } from '../../common/url-elicitation';
import type { Program, SandboxCall } from '../../sandbox/program';

/** Editing hosts and uploads is beyond any grant. */
const GRANTABLE_SCOPES = ['call', 'hosts:run'] as const;
/** Bounds the processes and memory that one call can take up through others. */
const MAX_CALLS_AT_ONCE = 32;

/** `box.call`: an upload calls other tools with its own grants, never with its caller's rights. */
@Injectable()
export class RunbookCalls {
  constructor(
    private readonly calls: CallService,
    private readonly registry: CallRegistry,
  ) {}

  /** The context in which a call of this program runs. */
  contextFor(program: Program, context: CallContext): SandboxCall {
    if (!program.policy.grants) return context;
    return {
      ...context,
      nested: {
        call: (name, args) => this.call(program, context, name, args),
        cancelAll: () => this.registry.get(context.id)?.cancelChildren(),
      },
    };
  }

  private async call(
    program: Program,
    outer: CallContext,
    name: string,
    args: Record<string, unknown>,
  ): Promise<CallToolResult> {
    const { id, signal, log, ask, clientCapabilities } = outer;
    const parent = this.registry.get(id);
    if (!parent || signal.aborted) return toolError('The call that made this one has ended.');
    if (parent.children.size >= MAX_CALLS_AT_ONCE) {
      return toolError(
        `One call may have ${MAX_CALLS_AT_ONCE} others under way at once. Wait for some of them.`,
      );
    }
    // Progress is the outer call's to report: a second count would make it go backward.
    const client = { reportProgress: () => undefined, log, ask, clientCapabilities };
    const request = { method: 'tools/call', params: { name, arguments: args } } as const;
    const call = this.calls.start(callerFor(program, outer.caller), request, client, parent);
    try {
      return (await call.result) as CallToolResult;
    } catch (error) {
      if (isUrlElicitation(error)) return urlElicitationResult(error);
      if (!(error instanceof ProtocolError)) throw error;
      return toolError(
        `There is no tool "${name}" among those that the policy of "${program.name}" grants.`,
      );
    }
  }
}

/** The id has the outer caller's in it, so that two keys share no worker and no job through a runbook. */
function callerFor({ name, diskId, policy }: Program, outer: Caller): Caller {
  return {
    id: `${outer.id}>upload_${diskId?.slice(0, 16)}`,
    name: `${outer.name ?? outer.id} > ${name}`,
    scopes: GRANTABLE_SCOPES,
    permissions: policy.grants ?? [],
  };
}
