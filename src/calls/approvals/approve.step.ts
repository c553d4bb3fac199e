import { isDeepStrictEqual } from 'node:util';
import type { Result } from '@modelcontextprotocol/server';
import { Injectable } from '@nestjs/common';
import { CatalogueService } from '../../catalogue/catalogue.service';
import { Refusal } from '../../common/refusals';
import { toolError, ToolFailure } from '../../common/tool-error';
import { Settings } from '../../config/settings';
import { CallLogService } from '../../observability/activity/call-log.service';
import type { Span } from '../../observability/tracing/span';
import {
  type StoredCall,
  StoredCallsRepository,
} from '../../storage/calls/stored-calls.repository';
import { BackgroundStep } from '../background/background.step';
import { HeldCalls } from '../background/held-calls.service';
import { type Call, CallRefusedError, type CallStep } from '../call';
import { argumentsWithoutFiles } from '../files/file-arguments';
import type { NamedRule } from './approval.dto';
import { hostsOf } from './call-hosts';
import { PendingCalls } from './pending-calls.service';
import { coversCaller, coversHosts, coversTools } from './rule-matching';
import { RulesService } from './rules.service';

/** More hosts than a person can review. The limit also bounds the work of resolving them. */
const MAX_HOSTS = 1000;

/** Holds a call that a rule covers until a person has approved it. It waits here, before it takes a worker. */
@Injectable()
export class ApproveStep implements CallStep {
  constructor(
    private readonly rules: RulesService,
    private readonly pending: PendingCalls,
    private readonly held: HeldCalls,
    private readonly background: BackgroundStep,
    private readonly stored: StoredCallsRepository,
    private readonly catalogue: CatalogueService,
    private readonly callLog: CallLogService,
    private readonly settings: Settings,
  ) {}

  handle(call: Call, next: () => Promise<Result>): Promise<Result> {
    const catchingUp = this.rules.catchUp();
    if (!catchingUp && this.rules.all.length === 0 && !call.stored) return next();
    return Promise.resolve(catchingUp)
      .then(() => this.hold(call))
      .then(next, (error: unknown) => {
        if (error instanceof ToolFailure) return toolError(error.message);
        throw error;
      });
  }

  private async hold(call: Call): Promise<void> {
    if (!call.stored?.approval) {
      const candidates = this.rulesFor(call);
      if (candidates.length === 0) return;
      const hosts = hostsOf(call, this.catalogue.hosts);
      const rules = candidates.filter((rule) => coversHosts(rule, hosts));
      if (rules.length === 0) return;
      await this.request(call, rules, hosts);
    }
    await this.wait(call);
  }

  private wait(call: Call): Promise<void> {
    const span = call.span?.child('approval');
    return this.pending.waitForApproval(call).finally(() => span && endApprovalSpan(span, call));
  }

  /** The rules that match the call, before their host patterns are checked. */
  private rulesFor(call: Call): NamedRule[] {
    if (call.request.method !== 'tools/call' || this.catalogue.isAuxiliary(call.target?.entry))
      return [];
    const tools: string[] = [];
    for (let each: Call | undefined = call; each; each = each.parent) {
      if (each.isApproved) return [];
      tools.push(each.name);
    }
    return this.rules.all.filter(
      (rule) => coversCaller(rule, call.root.caller.roles) && coversTools(rule, tools),
    );
  }

  private async request(
    call: Call,
    rules: readonly NamedRule[],
    hosts: readonly string[],
  ): Promise<void> {
    if (hosts.length > MAX_HOSTS)
      throw new CallRefusedError(
        `A call that needs approval may name at most ${MAX_HOSTS} hosts.`,
        422,
      );
    this.background.expectLong(call);
    const seconds = Math.min(
      ...rules.map(({ expires_in }) => expires_in ?? this.settings.approvals.expirySeconds),
    );
    const exact = call.args;
    const shown = this.callLog.withoutSecrets(exact);
    const approval: StoredCall['approval'] = {
      rules: rules.map(({ name }) => name),
      ...(await this.pending.subjectOf(call, hosts)),
      logged_arguments: this.callLog.loggedArguments(
        argumentsWithoutFiles(call),
        call.target?.entry.unlogged,
      ),
      expires_at: new Date(Date.now() + seconds * 1000).toISOString(),
    };
    try {
      await this.held.keep(call, { status: 'pending', approval }, (tx) =>
        this.stored.arguments.save(
          call.id,
          isDeepStrictEqual(shown, exact) ? { exact } : { exact, shown },
          tx,
        ),
      );
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      throw new CallRefusedError(
        `This call needs approval, which cannot be requested right now. Nothing was run. ${error.message}`,
        error.status,
      );
    }
  }
}

function endApprovalSpan(span: Span, { isApproved, abortReason, stored }: Call): void {
  const isHandedOver = abortReason === 'released';
  const refusal = abortReason ? 'cancelled' : String(stored?.status);
  const status = isApproved ? 'approved' : isHandedOver ? 'pending' : refusal;
  span.set({
    'mcp_box.approval.rules': stored?.approval?.rules,
    'mcp_box.approval.status': status,
  });
  if (!isApproved && !isHandedOver) span.fail(status);
  span.end();
}
