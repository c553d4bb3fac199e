import { Injectable, Logger } from '@nestjs/common';
import type { Caller } from '../../access/caller';
import { actorId } from '../../common/caller-ids';
import { ConflictError, NotAllowedError, NotFoundError } from '../../common/refusals';
import { type Page, pageOf } from '../../http/page.dto';
import {
  type StoredCall,
  StoredCallsRepository,
} from '../../storage/calls/stored-calls.repository';
import { CallRecords } from '../background/call-records.service';
import type { Approval, ApprovalsQuery } from './approval.dto';
import { hasExpired } from './pending-calls.service';

/** How long to wait for the call's server to recheck it, so the approver learns if the approval is void. */
const START_WAIT_MS = 3000;
const MAX_LISTED_CHARACTERS = 16_000;

/** What an approver sees and decides. */
@Injectable()
export class ApprovalsService {
  private readonly logger = new Logger('Approvals');

  constructor(
    private readonly calls: StoredCallsRepository,
    private readonly records: CallRecords,
  ) {}

  /** Oldest first. */
  async list(caller: Caller, query: ApprovalsQuery): Promise<Page<Approval>> {
    const found =
      query.status === 'all'
        ? (await this.calls.list()).filter(({ approval }) => approval)
        : [...(await this.calls.open.all()).values()].filter(
            (call) => statusOf(call) === 'pending',
          );
    const page = pageOf(found, ({ id }) => id, query);
    const items = [];
    for (const call of page.items) {
      const shown = await this.shown(caller, call);
      const isLong = JSON.stringify(shown.arguments).length > MAX_LISTED_CHARACTERS;
      items.push(
        isLong
          ? { ...shown, arguments: call.approval?.logged_arguments, arguments_cut: true }
          : shown,
      );
    }
    return { ...page, items };
  }

  async read(caller: Caller, id: string): Promise<Approval> {
    return this.shown(caller, await this.calls.find(id));
  }

  /** Whoever made a call may deny it, but not approve it. */
  async decide(
    caller: Caller,
    id: string,
    status: 'approved' | 'denied',
    reason?: string,
  ): Promise<Approval> {
    const decided_by = { id: actorId(caller), name: caller.name };
    const decided = await this.records.update(id, (call) => {
      if (!call.approval) return undefined;
      if (status === 'approved' && call.owner.id === decided_by.id)
        throw new NotAllowedError(
          'Nobody approves their own call. Ask someone else who has the scope approve.',
        );
      if (statusOf(call) !== 'pending') throw notPending(call);
      const decision = {
        decided_by,
        decided_at: new Date().toISOString(),
        reason: reason?.trim() || undefined,
      };
      return { status, approval: { ...call.approval, ...decision } };
    });
    if (!decided?.approval) throw notFound();
    this.logger.log(`${decided_by.id} ${status} ${id}`);
    const over = new AbortController();
    const timer = setTimeout(() => over.abort(), START_WAIT_MS);
    const after = await this.records.until(id, over.signal, (call) => call.status !== 'approved');
    clearTimeout(timer);
    if (after?.status === 'void') throw notPending(after);
    return this.shown(caller, { ...decided, status });
  }

  private async shown(caller: Caller, call: StoredCall | undefined): Promise<Approval> {
    if (!call?.approval) throw notFound();
    const { id, owner, tool, inside, created_at, problem } = call;
    const { hosts, rules, upload, version, expires_at, decided_by, decided_at, reason } =
      call.approval;
    const kept = await this.calls.arguments.find(id);
    return {
      id,
      status: statusOf(call),
      caller: owner,
      tool,
      inside: inside?.tool,
      upload,
      version,
      arguments: kept?.shown ?? kept?.exact ?? call.approval.logged_arguments,
      hosts: hosts.map(({ alias }) => alias),
      addresses: hosts,
      rules,
      created_at,
      expires_at,
      decided_by,
      decided_at,
      reason: problem ?? reason,
      own: owner.id === actorId(caller),
    };
  }
}

/** Reports an overdue call as expired, even before its server has stored that. */
function statusOf(call: StoredCall): StoredCall['status'] {
  return call.status === 'pending' && hasExpired(call) ? 'expired' : call.status;
}

function notFound(): NotFoundError {
  return new NotFoundError('There is no approval with that id.');
}

function notPending(call: StoredCall): ConflictError {
  const status = statusOf(call);
  if (status === 'void')
    return new ConflictError(`This approval is void, and nothing was run. ${call.problem}`);
  const { name, id } = call.approval?.decided_by ?? {};
  const decision = id && `it was ${status === 'denied' ? status : 'approved'} by ${name ?? id}`;
  return new ConflictError(
    `This call no longer waits for a decision: ${decision ?? (status === 'expired' ? 'it has expired' : `it was ${status}`)}.`,
  );
}
