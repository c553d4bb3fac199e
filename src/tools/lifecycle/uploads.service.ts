import { isDeepStrictEqual } from 'node:util';
import { Injectable, Logger } from '@nestjs/common';
import type { Caller } from '../../access/caller';
import { actorId } from '../../common/caller-ids';
import { ConflictError } from '../../common/refusals';
import { DisksService } from '../../sandbox/limits/disks.service';
import { SecretsService } from '../../secrets/secrets.service';
import { Store } from '../../storage/store';
import type { Transaction } from '../../storage/transaction';
import type {
  Declaration,
  StoredUpload,
  UploadMetadata,
} from '../../storage/uploads/stored-upload';
import { UploadsRepository } from '../../storage/uploads/uploads.repository';
import { type PolicyDto, withoutDefaults } from '../policy/policy.dto';
import { PolicyService } from '../policy/policy.service';
import { nameConflict, NameTakenError } from '../publishing/name-conflict';
import { UploadProvider } from '../publishing/upload-provider.service';
import { toolWarnings } from '../schemas/tool-definitions';
import { sourceOf, SourcesService } from '../sources/sources.service';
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
  withoutRepeat,
} from './next-version';
import {
  assertMayChange,
  assertUnchanged,
  manages,
  mayRemove,
  ownerIdOf,
  requireUpload,
} from './rights';

export interface SavedUpload {
  readonly upload: Upload & { readonly declaration: Declaration };
  readonly created: boolean;
  readonly warnings: readonly string[];
}

interface Removal {
  /** Also deletes the history and `/data`, which otherwise are kept for seven days. */
  readonly purge?: boolean;
  readonly ifMatch?: string;
  /** Keeps a caller with no key from removing what others have added. */
  readonly ownOnly?: boolean;
}

/** Run before the import, to save one that would be wasted, and again under the store's lock. */
type Plan = (tx?: Transaction) => Promise<VersionChange>;

/** Adds, changes and removes uploads. A failure at any step changes nothing. */
@Injectable()
export class UploadsService {
  private readonly logger = new Logger('Uploads');

  constructor(
    private readonly store: Store,
    private readonly uploads: UploadsRepository,
    private readonly sources: SourcesService,
    private readonly provider: UploadProvider,
    private readonly policies: PolicyService,
    private readonly secrets: SecretsService,
    private readonly disks: DisksService,
  ) {}

  submit(caller: Caller, submission: Submission): Promise<SavedUpload> {
    return this.save(caller, (tx) => this.planSubmission(caller, submission, tx));
  }

  /** All that `submit` does, short of storing. */
  check(caller: Caller, submission: Submission): Promise<SavedUpload> {
    return this.prepare(caller, () => this.planSubmission(caller, submission));
  }

  /** The old code comes back as a new version, with the packages that it had. The policy stays. */
  rollBack(caller: Caller, name: string, version?: number, ifMatch?: string): Promise<SavedUpload> {
    return this.save(caller, async (tx) => {
      const previous = requireUpload(caller, name, await this.uploads.find(name, tx));
      assertMayChange(caller, previous);
      assertUnchanged(previous, ifMatch);
      assertUndamaged(previous);
      const versions = await this.uploads.versions(previous, tx);
      const { code, declaration, ...target } = rollbackTarget(versions, version);
      const metadata = {
        ...nextMetadata(caller, previous.metadata),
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
    await this.policies.check(policy, await this.secrets.valuesFor(policy?.secrets));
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
  private async planSubmission(
    caller: Caller,
    submission: Submission,
    tx?: Transaction,
  ): Promise<VersionChange> {
    const { name, code, policy } = submission;
    const found = await this.uploads.find(name, tx);
    const previous = found && withCheckedPolicy(found);
    assertMaySubmit(caller, submission, previous);
    const next = { name, code, owner: nextOwner(caller, previous) };
    const base =
      previous?.metadata ?? inheritedMetadata(caller, await this.uploads.findRemoved(next, tx));
    const metadata = nextMetadata(
      caller,
      policy ? { ...base, policy: withoutDefaults(policy) } : base,
    );
    return { previous, next: { ...next, metadata } };
  }

  private async prepare(caller: Caller, plan: Plan): Promise<SavedUpload> {
    const { previous, next } = await plan();
    const declaration = next.declaration ?? (await this.import(next));
    const upload = withoutRepeat(previous, { ...next, declaration });
    await this.store.catchUp();
    assertFree(caller, this.provider.conflict(upload.name, declaration));
    assertFree(caller, storedConflict(upload, await this.uploads.list()));
    const warnings = [
      ...this.sources.warnings(sourceOf(upload), declaration.pins),
      ...declaration.tools.flatMap(toolWarnings),
    ];
    return { upload, created: !previous, warnings };
  }

  private async import({ name, code, metadata: { policy } }: Upload): Promise<Declaration> {
    const secrets = await this.secrets.valuesFor(policy?.secrets);
    const options = { name, ...this.policies.launchOptions(policy, secrets) };
    return this.sources.describe(sourceOf({ code }), options);
  }

  private async save(caller: Caller, plan: Plan): Promise<SavedUpload> {
    const prepared = await this.prepare(caller, plan);
    const { saved, unchanged } = await this.store.transactionAndCatchUp(async (tx) => {
      const { previous, next } = await plan(tx);
      const { code, metadata, declaration } = prepared.upload;
      if (next.code !== code || !isDeepStrictEqual(next.metadata.policy, metadata.policy)) {
        throw new ConflictError(`The upload "${next.name}" was changed meanwhile. Try again.`);
      }
      const upload = withoutRepeat(previous, { ...next, declaration });
      const saved = { ...prepared, upload, created: !previous };
      if (upload.metadata === previous?.metadata) return { saved, unchanged: true };
      assertFree(caller, storedConflict(upload, await this.uploads.list(tx)));
      if (previous) await this.uploads.replace(previous, upload, tx);
      else this.uploads.save(upload, tx);
      const { restored_from, policy } = next.metadata;
      const replacement = restored_from === undefined ? 'replace' : 'rollback';
      tx.audit(caller, `upload.${previous ? replacement : 'add'}`, next.name, {
        version: upload.metadata.version,
        details: { tools: toolNames(saved), restored_from, policy },
      });
      return { saved, unchanged: false };
    });

    if (unchanged) return saved;
    const { name, metadata } = saved.upload;
    const verb = saved.created ? 'added' : `saved version ${metadata.version} of`;
    this.logger.log(
      `${actorId(caller)} ${verb} "${name}", with ${toolNames(saved).join(', ') || 'no tools'}`,
    );
    for (const warning of saved.warnings) this.logger.warn(warning);
    return saved;
  }
}

export function toolNames({ upload }: SavedUpload): string[] {
  return upload.declaration.tools.map(({ name }) => name);
}

function storedConflict(upload: Upload, uploads: readonly StoredUpload[]): string | undefined {
  const others = uploads.filter(({ name }) => name !== upload.name);
  return nameConflict(upload, others);
}

/** A key learns that a name is taken, but not by what. */
function assertFree(caller: Caller, conflict: string | undefined): void {
  if (conflict === undefined) return;
  throw new NameTakenError(
    caller.permissions ? conflict.replace(/ is taken by .*/s, ' is taken.') : conflict,
  );
}
