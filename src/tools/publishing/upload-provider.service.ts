import {
  type CallToolResult,
  type CompleteResult,
  METHOD_NOT_FOUND,
  ProtocolError,
} from '@modelcontextprotocol/server';
import { Injectable } from '@nestjs/common';
import { type Caller, identityOf } from '../../access/caller';
import { runbookRights } from '../../access/rights';
import { CallRegistry } from '../../calls/call-registry.service';
import { CallService } from '../../calls/call.service';
import type { CallContext } from '../../catalogue/call-context';
import type { CatalogueEntry, Origin } from '../../catalogue/catalogue-entry';
import { CatalogueService } from '../../catalogue/catalogue.service';
import { NESTED_ID_MARK } from '../../common/caller-ids';
import { toolError } from '../../common/tool-error';
import { isUrlElicitation, urlElicitationResult } from '../../common/url-elicitation';
import type { Instance, ProgramOptions, SandboxCall } from '../../sandbox/program';
import type { Declaration } from '../../storage/uploads/stored-upload';
import { forClients } from '../schemas/client-schema';

/** Bounds the processes and memory that one call can take up through others. */
const MAX_CALLS_AT_ONCE = 32;

/** Ties what an upload declares, in the catalogue, to its instance. */
@Injectable()
export class UploadProvider {
  constructor(
    private readonly catalogue: CatalogueService,
    private readonly calls: CallService,
    private readonly registry: CallRegistry,
  ) {}

  /** Why an upload's declaration conflicts with what other providers publish, if it does. */
  conflict(upload: string, declaration: Declaration): string | undefined {
    return this.catalogue.conflict(declaration.tools, providerName(upload), declaration);
  }

  /** The same, leaving other uploads aside. */
  builtInConflict({ tools }: Declaration): string | undefined {
    return this.catalogue.conflict(tools.filter(({ name }) => this.catalogue.isBuiltIn(name)));
  }

  /** Publishes all that an upload declares, and returns the function that withdraws it. */
  publish(
    instance: Instance,
    program: ProgramOptions,
    declaration: Declaration,
    origin: Origin,
  ): () => void {
    const entry: CatalogueEntry = {
      toolset: 'tools',
      scope: 'call',
      provider: providerName(program.name),
      origin: { ...origin, grants: program.policy.grants },
      mask: program.mask,
    };
    const granted = (context: CallContext): SandboxCall => this.contextFor(program, context);
    return this.catalogue.publish(
      declaration.tools.map((definition) => ({
        ...entry,
        definition: forClients(definition),
        call: (args, context) => instance.call(definition.name, args, granted(context)),
      })),
      {
        ...entry,
        declared: declaration,
        request: (method, params, context) => {
          const result = instance.request(method, params, granted(context));
          return method === 'completion/complete' ? result.catch(noSuggestions) : result;
        },
      },
    );
  }

  /** Adds `box.call`: an upload calls other tools with its own grants, never its caller's rights. */
  private contextFor(program: ProgramOptions, context: CallContext): SandboxCall {
    if (!program.policy.grants) return context;
    return {
      ...context,
      nested: {
        call: (name, args) => this.nestedCall(program, context, name, args),
        cancelAll: () => this.registry.get(context.id)?.cancelChildren(),
        msSinceApprovalWait: () => {
          const { approvalsAwaited, approvalAwaitedAt = -Infinity } =
            this.registry.get(context.id) ?? {};
          return approvalsAwaited ? 0 : performance.now() - approvalAwaitedAt;
        },
      },
    };
  }

  private async nestedCall(
    program: ProgramOptions,
    outer: CallContext,
    name: string,
    args: Record<string, unknown>,
  ): Promise<CallToolResult> {
    const { id, signal, log, ask, clientCapabilities } = outer;
    const parent = this.registry.get(id);
    if (!parent || signal.aborted) return toolError('The call that made this one has ended.');
    if (parent.children.size >= MAX_CALLS_AT_ONCE) {
      return toolError(
        `A call may run at most ${MAX_CALLS_AT_ONCE} nested calls at once. Wait for some of them to finish.`,
      );
    }
    // Only the outer call reports progress, since a second counter would make it go backward.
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

/** The Box advertises completions, but most uploads have no completion handler. */
function noSuggestions(error: unknown): CompleteResult {
  if (error instanceof ProtocolError && error.code === METHOD_NOT_FOUND) {
    return { completion: { values: [] } };
  }
  throw error;
}

function providerName(upload: string): string {
  return `the upload "${upload}"`;
}

/** The id includes the outer caller's, so that two keys never share a worker or a job through a runbook. */
function callerFor({ name, diskId, policy }: ProgramOptions, outer: Caller): Caller {
  return {
    id: `${outer.id}${NESTED_ID_MARK}${diskId?.slice(0, 16)}`,
    name: `${outer.name ?? outer.id} > ${name}`,
    onBehalfOf: identityOf(outer),
    ...runbookRights(policy.grants),
  };
}
