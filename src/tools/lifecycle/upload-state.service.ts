import { Injectable, Logger } from '@nestjs/common';
import type { Caller } from '../../access/caller';
import { actorId } from '../../common/caller-ids';
import { DisksService } from '../../sandbox/limits/disks.service';
import { SecretsService } from '../../secrets/secrets.service';
import { Store } from '../../storage/store';
import type { Transaction } from '../../storage/transaction';
import type { UploadMetadata } from '../../storage/uploads/stored-upload';
import { UploadsRepository } from '../../storage/uploads/uploads.repository';
import { withoutDefaults } from '../policy/policy-forms';
import type { PolicyDto } from '../policy/policy.dto';
import { PolicyService } from '../policy/policy.service';
import { ENABLED, type Upload } from '../upload';
import { assertUndamaged } from './next-version';
import {
  assertMayChange,
  assertUnchanged,
  manages,
  mayRemove,
  ownerIdOf,
  requireUpload,
} from './rights';

export interface Removal {
  /** Also deletes the history and `/data`, which otherwise are kept for seven days. */
  readonly purge?: boolean;
  readonly ifMatch?: string;
  /** Keeps a caller with no key from removing what others have added. */
  readonly ownOnly?: boolean;
}

/** The changes to an upload that need no import. */
@Injectable()
export class UploadStateService {
  private readonly logger = new Logger('Uploads');

  constructor(
    private readonly store: Store,
    private readonly uploads: UploadsRepository,
    private readonly policies: PolicyService,
    private readonly secrets: SecretsService,
    private readonly disks: DisksService,
  ) {}

  async remove(
    caller: Caller,
    name: string,
    { purge, ifMatch, ownOnly }: Removal = {},
  ): Promise<void> {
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
    this.policies.launchOptions(policy, await this.secrets.valuesFor(policy?.secrets));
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
}
