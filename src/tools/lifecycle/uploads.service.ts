import { isDeepStrictEqual } from 'node:util';
import { Injectable, Logger } from '@nestjs/common';
import { actorId, type Caller } from '../../access/caller';
import { ConflictError } from '../../common/refusals';
import { SecretsService } from '../../secrets/secrets.service';
import { saving } from '../../storage/entries';
import { auditEvent } from '../../storage/journal';
import {
  type Declaration,
  type RecordReader,
  Store,
  type StoreContents,
} from '../../storage/store';
import { ImportService } from '../import.service';
import { nameConflict, NameTakenError } from '../name-conflict';
import { TermsService } from '../policy/terms.service';
import { toolWarnings } from '../tool-definitions';
import { UploadProvider } from '../upload-provider.service';
import { succeeding, versionsOf } from './history';
import {
  assertSound,
  nextProfile,
  rollbackTarget,
  type Submission,
  type Succession,
  successionOf,
  withoutRepeat,
} from './next-version';
import type { Upload } from './profile';
import { assertMayChange, assertUnchanged, uploadFor } from './rights';

export interface SavedUpload {
  readonly upload: Upload & { readonly declaration: Declaration };
  readonly created: boolean;
  readonly warnings: readonly string[];
}

/** Run before the import, to save one that would be wasted, and again under the store's lock. */
type Plan = (current: StoreContents, reader: RecordReader) => Promise<Succession>;

/** Gives an upload its first or its next version. A failure at any step changes nothing. */
@Injectable()
export class UploadsService {
  private readonly logger = new Logger('Uploads');

  constructor(
    private readonly store: Store,
    private readonly importer: ImportService,
    private readonly provider: UploadProvider,
    private readonly terms: TermsService,
    private readonly secrets: SecretsService,
  ) {}

  submit(caller: Caller, submission: Submission): Promise<SavedUpload> {
    return this.save(caller, (current, reader) =>
      successionOf(caller, submission, current, reader),
    );
  }

  /** All that `submit` does, short of storing. */
  check(caller: Caller, submission: Submission): Promise<SavedUpload> {
    return this.prepare(caller, (current, reader) =>
      successionOf(caller, submission, current, reader),
    );
  }

  /** The old code comes back as a new version, with the packages that it had. The policy stays. */
  rollBack(caller: Caller, name: string, version?: number, ifMatch?: string): Promise<SavedUpload> {
    return this.save(caller, async (current, reader) => {
      const previous = uploadFor(caller, current, name);
      assertMayChange(caller, previous);
      assertUnchanged(previous, ifMatch);
      assertSound(previous);
      const { code, declaration, ...target } = rollbackTarget(
        await versionsOf(reader, previous),
        version,
      );
      const profile = {
        ...nextProfile(caller, previous.profile),
        restored_from: target.restored_from ?? target.version,
        own_declaration: true,
      };
      return { previous, next: { ...previous, code, declaration, profile } };
    });
  }

  private async prepare(caller: Caller, plan: Plan): Promise<SavedUpload> {
    const current = await this.store.read();
    const { previous, next } = await plan(current, this.store.reader);
    const declaration = next.declaration ?? (await this.import(next));
    const upload = withoutRepeat(previous, { ...next, declaration });
    await this.store.catchUp();
    assertFree(
      caller,
      this.provider.conflict(upload.name, upload.declaration) ?? storedConflict(upload, current),
    );
    return { upload, created: !previous, warnings: upload.declaration.tools.flatMap(toolWarnings) };
  }

  private async import({ name, code, profile: { policy } }: Upload): Promise<Declaration> {
    const secrets = await this.secrets.valuesFor(policy?.secrets);
    return this.importer.declarationOf({ name, code, ...this.terms.termsOf(policy, secrets) });
  }

  private async save(caller: Caller, plan: Plan): Promise<SavedUpload> {
    const prepared = await this.prepare(caller, plan);
    let saved = prepared;
    let unchanged = false;
    await this.store.updateAndCatchUp(async (current, reader) => {
      const { previous, next } = await plan(current, reader);
      const { code, profile, declaration } = prepared.upload;
      if (next.code !== code || !isDeepStrictEqual(next.profile.policy, profile.policy)) {
        throw new ConflictError(`The upload "${next.name}" was changed meanwhile. Try again.`);
      }
      const upload = withoutRepeat(previous, { ...next, declaration });
      saved = { ...prepared, upload, created: !previous };
      unchanged = upload.profile === previous?.profile;
      if (unchanged) return undefined;
      assertFree(caller, storedConflict(saved.upload, current));
      return {
        ...saving(current, saved.upload),
        records: previous ? await succeeding(reader, previous, next) : [],
        event: auditEvent(caller, `upload.${actionOf({ previous, next })}`, next.name, {
          version: upload.profile.version,
          details: {
            tools: toolNames(saved),
            restored_from: next.profile.restored_from,
            policy: next.profile.policy,
          },
        }),
      };
    });

    if (unchanged) return saved;
    const { name, profile } = saved.upload;
    const verb = saved.created ? 'added' : `saved version ${profile.version} of`;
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

function actionOf({ previous, next }: Succession): string {
  if (!previous) return 'add';
  return next.profile.restored_from === undefined ? 'replace' : 'rollback';
}

function storedConflict(upload: Upload, { uploads }: StoreContents): string | undefined {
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
