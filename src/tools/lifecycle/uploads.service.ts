import { Injectable, Logger } from '@nestjs/common';
import type { Caller } from '../../access/caller';
import { actorId } from '../../common/caller-ids';
import { validated } from '../../http/validation';
import { DisksService } from '../../sandbox/limits/disks.service';
import { SecretsService } from '../../secrets/secrets.service';
import { Store } from '../../storage/store';
import type { Transaction } from '../../storage/transaction';
import type { UploadMetadata } from '../../storage/uploads/stored-upload';
import { UploadsRepository } from '../../storage/uploads/uploads.repository';
import { PolicyDto, withoutDefaults } from '../policy/policy.dto';
import { PolicyService } from '../policy/policy.service';
import type { SourceRequest } from '../sources/source-request.dto';
import { SourcesService } from '../sources/sources.service';
import { placeholderCode } from '../sources/stored-source';
import { ENABLED, type Upload, withCheckedPolicy } from '../upload';
import {
  assertMaySubmit,
  assertUndamaged,
  inheritedMetadata,
  nextMetadata,
  nextOwner,
  rollbackTarget,
  type Submission,
  type VersionChange,
} from './next-version';
import {
  assertMayChange,
  assertUnchanged,
  manages,
  mayRemove,
  ownerIdOf,
  requireUpload,
} from './rights';
import { type SavedUpload, VersionsService } from './versions.service';

interface Removal {
  /** Also deletes the history and `/data`, which otherwise are kept for seven days. */
  readonly purge?: boolean;
  readonly ifMatch?: string;
  /** Keeps a caller with no key from removing what others have added. */
  readonly ownOnly?: boolean;
}

/** Adds, changes and removes uploads. A failure at any step changes nothing. */
@Injectable()
export class UploadsService {
  private readonly logger = new Logger('Uploads');

  constructor(
    private readonly store: Store,
    private readonly uploads: UploadsRepository,
    private readonly sources: SourcesService,
    private readonly versions: VersionsService,
    private readonly policies: PolicyService,
    private readonly secrets: SecretsService,
    private readonly disks: DisksService,
  ) {}

  /** The part of a submission that a request for a source gives. */
  async resolve(
    request: SourceRequest & Pick<Submission, 'prefix' | 'policy'>,
  ): Promise<Pick<Submission, 'code' | 'source' | 'prefix' | 'policy'>> {
    const source = await this.sources.resolve(request);
    const policy = request.policy && validated(PolicyDto, request.policy);
    return { code: placeholderCode(source), source, prefix: request.prefix, policy };
  }

  submit(caller: Caller, submission: Submission): Promise<SavedUpload> {
    return this.versions.save(caller, (tx) => this.planSubmission(caller, submission, tx));
  }

  /** All that `submit` does, short of storing. */
  check(caller: Caller, submission: Submission): Promise<SavedUpload> {
    return this.versions.check(caller, () => this.planSubmission(caller, submission));
  }

  /** The old code comes back as a new version, with the packages that it had. The policy stays. */
  rollBack(caller: Caller, name: string, version?: number, ifMatch?: string): Promise<SavedUpload> {
    return this.versions.save(caller, async (tx) => {
      const previous = requireUpload(caller, name, await this.uploads.find(name, tx));
      assertMayChange(caller, previous);
      assertUnchanged(previous, ifMatch);
      assertUndamaged(previous);
      const versions = await this.uploads.versions(previous, tx);
      const { code, declaration, ...target } = rollbackTarget(versions, version);
      const metadata = {
        ...nextMetadata(caller, previous.metadata, target),
        restored_from: target.restored_from ?? target.version,
        own_declaration: true,
      };
      return { previous, next: { ...previous, code, declaration, metadata } };
    });
  }

  async remove(caller: Caller, name: string, removal: Removal = {}): Promise<void> {
    const { purge, ifMatch, ownOnly } = removal;
    const allowed = purge || ownOnly ? manages : mayRemove;
    const removed = await this.change(caller, name, allowed, async (upload, tx) => {
      assertUnchanged(upload, ifMatch);
      await this.uploads.remove(upload, tx, { purge });
      const { version } = upload.metadata;
      tx.audit(caller, purge ? 'upload.purge' : 'upload.remove', name, { version });
    });
    if (purge) await this.purge(removed);
    this.logger.log(`${actorId(caller)} removed "${name}"`);
  }

  async setEnabled(caller: Caller, name: string, enabled: boolean): Promise<void> {
    await this.change(caller, name, manages, (upload, tx) => {
      assertUndamaged(upload);
      const change = enabled ? ENABLED : { disabled: true, disabled_by: ownerIdOf(caller) };
      this.saveMetadata(upload, change, tx);
      const { version } = upload.metadata;
      tx.audit(caller, enabled ? 'upload.enable' : 'upload.disable', name, { version });
    });
  }

  /** Runs no code, so an upload cannot stand in the way of a stricter policy. */
  async setPolicy(caller: Caller, name: string, given: PolicyDto, ifMatch?: string): Promise<void> {
    const policy = withoutDefaults(given);
    const found = requireUpload(caller, name, await this.uploads.find(name));
    const next = { ...found, metadata: { ...found.metadata, policy } };
    await this.policies.check(next, await this.secrets.valuesFor(policy?.secrets));
    await this.change(caller, name, manages, (upload, tx) => {
      assertUnchanged(upload, ifMatch);
      this.saveMetadata(upload, { policy }, tx);
      const { version } = upload.metadata;
      tx.audit(caller, 'policy.set', name, { version, details: { policy: policy ?? {} } });
    });
    this.logger.log(`${actorId(caller)} set the policy of "${name}"`);
  }

  async clearData(caller: Caller, name: string): Promise<void> {
    const { metadata } = await this.change(caller, name, manages, (_, tx) =>
      tx.audit(caller, 'data.clear', name),
    );
    await this.disks.clear(metadata.id);
  }

  /** Where this is cut off, the sweeper deletes the rest. */
  private async purge(upload: Upload): Promise<void> {
    await this.disks.remove(upload.metadata.id);
    await this.store
      .transaction((tx) => this.uploads.deleteHistoryIfExpired(upload, tx))
      .catch((error: Error) =>
        this.logger.warn(`The history of "${upload.name}" is deleted later: ${error.message}`),
      );
  }

  /** Resolves to the upload as it was. */
  private change(
    caller: Caller,
    name: string,
    allowed: typeof manages,
    edit: (upload: Upload, tx: Transaction) => void | Promise<void>,
  ): Promise<Upload> {
    return this.store.transactionAndCatchUp(async (tx) => {
      const upload = requireUpload(caller, name, await this.uploads.find(name, tx), allowed);
      assertMayChange(caller, upload);
      await edit(upload, tx);
      return upload;
    });
  }

  private saveMetadata(upload: Upload, change: Partial<UploadMetadata>, tx: Transaction): void {
    const metadata = { ...upload.metadata, ...change };
    this.uploads.save({ ...upload, declaration: undefined, metadata }, tx);
  }

  /** The next version has no declaration yet. */
  async planSubmission(
    caller: Caller,
    submission: Submission,
    tx?: Transaction,
  ): Promise<VersionChange> {
    const { name, code, source, upgrade } = submission;
    const found = await this.uploads.find(name, tx);
    const previous = found && withCheckedPolicy(found);
    assertMaySubmit(caller, submission, previous);
    const next = { name, code, owner: nextOwner(caller, previous) };
    const base =
      previous?.metadata ?? inheritedMetadata(caller, await this.uploads.findRemoved(next, tx));
    const { source: parsed, kind } = this.sources.of({ code, metadata: { source } });
    const policy = withSecrets(submission.policy ?? base.policy, kind.secrets?.(parsed));
    const prefix = (submission.prefix ?? previous?.metadata.prefix) || undefined;
    const metadata = nextMetadata(caller, { ...base, policy }, { source, prefix });
    return { previous, next: { ...next, metadata }, upgrade };
  }
}

function withSecrets(
  policy: PolicyDto | undefined,
  names: readonly string[] = [],
): PolicyDto | undefined {
  return withoutDefaults({
    ...policy,
    secrets: [...new Set([...(policy?.secrets ?? []), ...names])],
  });
}
