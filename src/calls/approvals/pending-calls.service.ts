import { setTimeout as sleep } from 'node:timers/promises';
import { Injectable, Logger } from '@nestjs/common';
import { AccessService } from '../../access/access.service';
import { CatalogueService } from '../../catalogue/catalogue.service';
import { CANCELLED, ToolFailure } from '../../common/tool-error';
import { CallLogService } from '../../observability/activity/call-log.service';
import { isUnstarted, type StoredCall } from '../../storage/calls/stored-calls.repository';
import { CallRecords } from '../background/call-records.service';
import { describeStatus } from '../background/call-status';
import { type Call, CallRefusedError } from '../call';
import { AuthoriseStep } from '../steps/authorise.step';
import { HostsStep } from '../steps/hosts.step';
import { hostsOf } from './call-hosts';
import { WebhookService } from './webhook.service';

/** How often a waiting call is checked against what its approver is shown. */
const CHECK_MS = 1000;
/** An approval expires if no server starts the call in this time, so it cannot run hours after an outage. */
const START_GRACE_MS = 60_000;

type Subject = Pick<NonNullable<StoredCall['approval']>, 'hosts' | 'upload' | 'version' | 'digest'>;

/** The calls that wait for a decision on this server. */
@Injectable()
export class PendingCalls {
  private readonly logger = new Logger('Approvals');

  constructor(
    private readonly records: CallRecords,
    private readonly catalogue: CatalogueService,
    private readonly access: AccessService,
    private readonly authorise: AuthoriseStep,
    private readonly hostsStep: HostsStep,
    private readonly webhook: WebhookService,
    private readonly callLog: CallLogService,
  ) {}

  /** What an approval is for, besides the arguments. If any of it changes, the approval is void. */
  async subjectOf({ target }: Call, aliases: readonly string[]): Promise<Subject> {
    const { upload, version, digest } = target?.entry.origin ?? {};
    const hosts = aliases.map(async (alias) => ({
      // An upload's host may be a URL with a password, and it is sent to the audit trail and the webhook.
      alias: this.callLog.loggedArguments(alias) as string,
      address: await this.catalogue.hosts?.addressOf(alias),
    }));
    return { hosts: await Promise.all(hosts), upload, version, digest };
  }

  /** Resolves once the store says that this server runs the call. Otherwise it throws, and nothing has run. */
  async waitForApproval(call: Call): Promise<void> {
    const { signal, log } = call.context;
    const waiting = new AbortController();
    const asked = call.stored as StoredCall;
    this.logger.log(`${call.name}, called by ${asked.owner.id}, waits for approval as ${call.id}`);
    log({ level: 'notice', logger: 'mcp-box', data: describeStatus(asked) });
    void this.webhook.announce(asked, waiting.signal);
    const endWait = call.beginApprovalWait();
    try {
      for (;;) {
        const stored = await this.advance(call).catch(async (error: Error) => {
          this.logger.debug(`The approval of ${call.id} is delayed: ${error.message}`);
          await sleep(CHECK_MS);
        });
        if (stored) call.stored = stored;
        // Another server has taken the call over. The request gets the call's id, to fetch the result with.
        if (stored && stored.server !== this.records.server) call.abort('released');
        if (stored?.cancelled_by) call.abort('cancelled', stored.cancelled_by);
        if (signal.aborted) throw new ToolFailure(CANCELLED);
        if (!stored || isUnstarted(stored)) continue;
        call.isApproved = stored.status === 'running';
        if (call.isApproved) return;
        throw new CallRefusedError(describeStatus(stored), 403);
      }
    } finally {
      waiting.abort();
      endWait();
    }
  }

  /** Waits briefly for a decision, and then stores the call's next status. */
  private async advance(call: Call): Promise<StoredCall | undefined> {
    const { signal } = call.context;
    const moment = new AbortController();
    const timer = setTimeout(() => moment.abort(), CHECK_MS);
    const decided = await this.records.until(
      call.id,
      AbortSignal.any([signal, moment.signal]),
      ({ status }) => status !== 'pending',
    );
    clearTimeout(timer);
    if (signal.aborted) return undefined;
    const known = call.stored as StoredCall;
    if (!decided && !moment.signal.aborted)
      return { ...known, status: 'void', problem: 'Its record has been deleted.' };
    const stored = decided ?? known;
    if (!isUnstarted(stored)) return stored;

    // Another replica may have changed the upload or the key just before the approval.
    if (decided) await this.catalogue.refreshed();
    const problem = await this.problemWith(call, stored);
    if (!decided && !problem && !hasExpired(stored)) return stored;
    return this.records.update(call.id, (current) => {
      if (!isUnstarted(current) || current.server !== this.records.server || signal.aborted)
        return undefined;
      if (problem) return { status: 'void', problem };
      if (current.status === 'pending')
        return hasExpired(current) ? { status: 'expired' } : undefined;
      if (hasExpired(current, START_GRACE_MS))
        return { status: 'void', problem: 'No server could start it in time.' };
      return decided && { status: 'running' };
    });
  }

  /** Authorises the call again with the caller's current rights. The call then runs the tool found here. */
  private async problemWith(call: Call, { approval }: StoredCall): Promise<string | undefined> {
    const { root } = call;
    const caller = this.access.current(root.caller);
    if (!caller) return 'The key that made it was revoked, or has expired.';
    root.caller = caller;
    root.context = { ...root.context, caller };
    // A runbook goes on with the code and the grants that it started with, so these must still be in force.
    for (let outer = call.parent; outer; outer = outer.parent) {
      if (this.authorise.find(outer)?.entry.origin?.digest !== outer.target?.entry.origin?.digest)
        return 'Its runbook has changed since, or the caller may no longer use it.';
    }
    const target = this.authorise.find(call);
    if (!target) return 'The tool is gone, or the caller may no longer use it.';
    call.target = target;
    if (this.hostsStep.restrict(call) !== undefined)
      return 'The caller may no longer use its hosts.';
    if (target.entry.origin?.digest !== approval?.digest) return 'The upload has changed since.';
    try {
      const { hosts } = await this.subjectOf(call, hostsOf(call, this.catalogue.hosts));
      if (JSON.stringify(hosts) === JSON.stringify(approval?.hosts)) return undefined;
    } catch (error) {
      if (!(error instanceof ToolFailure)) throw error;
    }
    return 'Its hosts have changed since.';
  }
}

export function hasExpired({ approval }: StoredCall, graceMs = 0): boolean {
  return approval !== undefined && Date.parse(approval.expires_at) + graceMs <= Date.now();
}
