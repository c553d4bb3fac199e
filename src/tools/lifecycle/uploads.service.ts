import { isDeepStrictEqual } from 'node:util';
import { Injectable, Logger } from '@nestjs/common';
import type { Caller } from '../../access/caller';
import { actorId } from '../../common/caller-ids';
import { ConflictError } from '../../common/refusals';
import { SecretsService } from '../../secrets/secrets.service';
import { Store } from '../../storage/store';
import type { Transaction } from '../../storage/transaction';
import type { Declaration, StoredUpload } from '../../storage/uploads/stored-upload';
import { UploadsRepository } from '../../storage/uploads/uploads.repository';
import { withoutDefaults } from '../policy/policy-forms';
import { PolicyService } from '../policy/policy.service';
import { nameConflict, NameTakenError } from '../publishing/name-conflict';
import { UploadProvider } from '../publishing/upload-provider.service';
import { toolWarnings } from '../schemas/tool-definitions';
import { sourceOf, SourcesService } from '../sources/sources.service';
import { type Upload, withCheckedPolicy } from '../upload';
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
import { assertMayChange, assertUnchanged, requireUpload } from './rights';

export interface SavedUpload {
  readonly upload: Upload & { readonly declaration: Declaration };
  readonly created: boolean;
  readonly warnings: readonly string[];
}

/** Run before the import, to save one that would be wasted, and again under the store's lock. */
type Plan = (tx?: Transaction) => Promise<VersionChange>;

/** Gives an upload its first or its next version. A failure at any step changes nothing. */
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
      const { code, declaration, ...target } = rollbackTarget(
        await this.uploads.versions(previous, tx),
        version,
      );
      const metadata = {
        ...nextMetadata(caller, previous.metadata),
        restored_from: target.restored_from ?? target.version,
        own_declaration: true,
      };
      return { previous, next: { ...previous, code, declaration, metadata } };
    });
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
    const metadata = nextMetadata(caller, {
      ...base,
      ...(policy && { policy: withoutDefaults(policy) }),
    });
    return { previous, next: { ...next, metadata } };
  }

  private async prepare(caller: Caller, plan: Plan): Promise<SavedUpload> {
    const { previous, next } = await plan();
    const declaration = next.declaration ?? (await this.import(next));
    const upload = withoutRepeat(previous, { ...next, declaration });
    await this.store.catchUp();
    assertFree(
      caller,
      this.provider.conflict(upload.name, upload.declaration) ??
        storedConflict(upload, await this.uploads.list()),
    );
    return { upload, created: !previous, warnings: upload.declaration.tools.flatMap(toolWarnings) };
  }

  private async import({ name, code, metadata: { policy } }: Upload): Promise<Declaration> {
    const secrets = await this.secrets.valuesFor(policy?.secrets);
    return this.sources.describe(sourceOf({ code }), {
      name,
      ...this.policies.launchOptions(policy, secrets),
    });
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
      tx.audit(caller, `upload.${actionOf({ previous, next })}`, next.name, {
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

function actionOf({ previous, next }: VersionChange): string {
  if (!previous) return 'add';
  return next.metadata.restored_from === undefined ? 'replace' : 'rollback';
}

function storedConflict(upload: Upload, uploads: readonly StoredUpload[]): string | undefined {
  return nameConflict(
    upload,
    uploads.filter(({ name }) => name !== upload.name),
  );
}

/** A key learns that a name is taken, but not by what. */
function assertFree(caller: Caller, conflict: string | undefined): void {
  if (conflict === undefined) return;
  throw new NameTakenError(
    caller.permissions ? conflict.replace(/ is taken by .*/s, ' is taken.') : conflict,
  );
}
