import { Injectable, Logger } from '@nestjs/common';
import type { Caller } from '../../access/caller';
import { actorId } from '../../common/caller-ids';
import { DisksService } from '../../sandbox/limits/disks.service';
import { Store } from '../../storage/store';
import type { Transaction } from '../../storage/transaction';
import { DataClearsRepository } from '../../storage/uploads/data-clears.repository';
import type { UploadMetadata } from '../../storage/uploads/stored-upload';
import { UploadsRepository } from '../../storage/uploads/uploads.repository';
import { type PolicyDto, withoutDefaults } from '../policy/policy.dto';
import { ENABLED, etagOf, type Upload } from '../upload';
import { assertUndamaged, nextMetadata, rollbackTarget, type Submission } from './next-version';
import {
  assertMayChange,
  assertUnchanged,
  edits,
  manages,
  mayRemove,
  ownerIdOf,
  requireUpload,
} from './rights';
import { SubmissionsService } from './submissions.service';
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
    private readonly submissions: SubmissionsService,
    private readonly versions: VersionsService,
    private readonly disks: DisksService,
    private readonly clears: DataClearsRepository,
  ) {}

  submit(caller: Caller, submission: Submission): Promise<SavedUpload> {
    return this.versions.save(caller, (tx) => this.submissions.plan(caller, submission, tx));
  }

  /** All that `submit` does, short of storing. */
  check(caller: Caller, submission: Submission): Promise<SavedUpload> {
    return this.versions.check(caller, () => this.submissions.plan(caller, submission));
  }

  /** The same source, with its newest packages or what its remote server declares now. */
  async upgrade(caller: Caller, name: string, dryRun = false): Promise<SavedUpload> {
    const upload = requireUpload(caller, name, await this.uploads.find(name), edits);
    const contents = await this.submissions.ofStored(upload);
    const submission = { name, ...contents, upgrade: true, replace: true, ifMatch: etagOf(upload) };
    return dryRun ? this.check(caller, submission) : this.submit(caller, submission);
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
      // Servers on one file store share their disks, and could not commit this with the removal.
      if (purge && this.store.isRemote) await this.clears.add(upload.metadata.id, tx);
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

  /** Runs no code, so an upload cannot block a stricter policy. */
  async setPolicy(caller: Caller, name: string, given: PolicyDto, ifMatch?: string): Promise<void> {
    const policy = withoutDefaults(given);
    const found = requireUpload(caller, name, await this.uploads.find(name));
    const next = { ...found, metadata: { ...found.metadata, policy } };
    await this.versions.checkPolicy(next);
    await this.change(caller, name, manages, (upload, tx) => {
      assertUnchanged(upload, ifMatch);
      this.saveMetadata(upload, { policy }, tx);
      const { version } = upload.metadata;
      tx.audit(caller, 'policy.set', name, { version, details: { policy: policy ?? {} } });
    });
    this.logger.log(`${actorId(caller)} set the policy of "${name}"`);
  }

  async clearData(caller: Caller, name: string): Promise<void> {
    let time = 0;
    const { metadata } = await this.change(caller, name, manages, async (upload, tx) => {
      time = await this.clears.add(upload.metadata.id, tx);
      tx.audit(caller, 'data.clear', name);
    });
    // Once this is answered, no replica that can reach the store writes to the old directory.
    await this.store.waitForReplicas();
    await this.disks.clear(metadata.id, time);
  }

  /** If this is interrupted, the sweeper deletes the rest. */
  private async purge(upload: Upload): Promise<void> {
    // Once this is answered, no replica that can reach the store uses the upload's /data.
    if (this.store.isRemote) await this.store.waitForReplicas();
    await this.disks.remove(upload.metadata.id);
    await this.store
      .transaction((tx) => this.uploads.deleteHistoryIfExpired(upload, tx))
      .catch((error: Error) =>
        this.logger.warn(
          `The history of "${upload.name}" could not be deleted, and will be later: ${error.message}`,
        ),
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
}
