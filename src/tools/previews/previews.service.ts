import { Injectable } from '@nestjs/common';
import { ADMIN, type Caller } from '../../access/caller';
import { NotFoundError, StaleError } from '../../common/refusals';
import { secretNames } from '../../common/secret-names';
import { sha256 } from '../../common/sha256';
import type { LoadProgress } from '../../sandbox/program';
import { SecretsService } from '../../secrets/secrets.service';
import { SecretsRepository } from '../../storage/records/secrets.repository';
import { Store } from '../../storage/store';
import type { Transaction } from '../../storage/transaction';
import { UploadsRepository } from '../../storage/uploads/uploads.repository';
import { UploadQueryService } from '../api/upload-query.service';
import type { Submission } from '../lifecycle/next-version';
import { SubmissionsService } from '../lifecycle/submissions.service';
import { type Plan, type SavedUpload, VersionsService } from '../lifecycle/versions.service';
import { NameTakenError } from '../publishing/name-conflict';
import { type Upload, withCheckedPolicy } from '../upload';
import { assertOneSource, PreviewRequestsService } from './preview-requests.service';
import { type Previewed, PreviewTokensService } from './preview-tokens.service';
import type { PreviewDto, PreviewEvent } from './previews.dto';

/** The upload that has a name, or had it in the last seven days. */
interface Existing {
  readonly upload: Upload;
  readonly removed: boolean;
  /** Changes whenever anything that a new version would inherit changes. */
  readonly etag: string;
}

/** Loads an upload without storing it, and later publishes exactly what that load found. */
@Injectable()
export class PreviewsService {
  constructor(
    private readonly store: Store,
    private readonly uploads: UploadsRepository,
    private readonly storedSecrets: SecretsRepository,
    private readonly secrets: SecretsService,
    private readonly requests: PreviewRequestsService,
    private readonly tokens: PreviewTokensService,
    private readonly submissions: SubmissionsService,
    private readonly versions: VersionsService,
    private readonly queries: UploadQueryService,
  ) {}

  async preview(caller: Caller, dto: PreviewDto, progress: LoadProgress): Promise<PreviewEvent> {
    assertOneSource(dto);
    const { name, prefix, upgrade, fresh } = dto;
    await this.store.catchUp();
    const base = await this.existing({ name, fresh });
    if (upgrade && (!base || base.removed))
      throw new NotFoundError(`There is no upload named "${name}".`);
    // Even a trial load would give the code that upload's secrets.
    if (base && !upgrade && base.etag !== dto.takes_over) {
      const { version, policy } = base.upload.metadata;
      return {
        existing: { removed: base.removed, version, etag: base.etag, policy: { ...policy } },
      };
    }

    const request = await this.requests.read(caller, dto, base?.upload, progress);
    const submission = { name, ...request.contents, prefix, upgrade, fresh, replace: true };
    const secrets = [...request.secrets.values];
    const plan: Plan = () => this.submissions.plan(caller, submission);
    const loaded = await this.versions.load(plan, { newSecrets: secrets, progress });
    const { declaration, metadata } = loaded.upload;
    const clash = await this.clashOf(caller, loaded);
    const previewed = { submission, declaration, secrets, takesOver: base?.etag };
    const warnings = [...request.warnings, ...loaded.warnings];
    return {
      preview: {
        upload: this.queries.checked({ ...loaded, warnings }),
        replaces: loaded.previous && this.queries.detailOf(loaded.previous),
        changed: loaded.changed || secrets.length > 0,
        policy: { ...metadata.policy },
        secrets: secrets.map(([secret]) => secret),
        clash,
        token: clash ? undefined : await this.tokens.issue(caller, previewed),
      },
    };
  }

  /** Runs no code. The upload and its new secrets are stored together, or not at all. */
  async publish(caller: Caller, token: string): Promise<SavedUpload> {
    const previewed = await this.tokens.open(caller, token);
    const { submission, declaration, secrets } = previewed;
    return this.versions.commit(caller, async (tx) => {
      await this.assertUnchanged(previewed, tx);
      const change = await this.submissions.plan(caller, submission, tx);
      await this.assertSecretsFit(previewed, change.next, tx);
      const plan: Plan = () =>
        Promise.resolve({ ...change, next: { ...change.next, declaration } });
      for (const [name, value] of secrets) await this.secrets.write(name, value, caller, tx);
      return this.versions.write(caller, plan, await this.versions.load(plan), tx);
    });
  }

  private async existing(
    { name, fresh }: Pick<Submission, 'name' | 'fresh'>,
    tx?: Transaction,
  ): Promise<Existing | undefined> {
    const live = await this.uploads.find(name, tx);
    const entry = { name, code: '', owner: ADMIN.id };
    const found = live ?? (fresh ? undefined : await this.uploads.findRemoved(entry, tx));
    if (!found) return undefined;
    const { id, version, policy } = found.metadata;
    const etag = sha256(JSON.stringify([id, version, policy, found.code])).slice(0, 32);
    return { upload: withCheckedPolicy(found), removed: !live, etag };
  }

  private async clashOf(caller: Caller, loaded: SavedUpload): Promise<string | undefined> {
    await this.store.catchUp();
    try {
      this.versions.assertNamesFree(caller, loaded, await this.uploads.list());
      return undefined;
    } catch (error) {
      if (error instanceof NameTakenError) return error.message;
      throw error;
    }
  }

  private async assertUnchanged(previewed: Previewed, tx: Transaction): Promise<void> {
    const { submission, takesOver } = previewed;
    if ((await this.existing(submission, tx))?.etag === takesOver) return;
    throw new StaleError(
      `An upload named "${submission.name}" was added, changed or removed after this preview. Preview it again.`,
    );
  }

  /**
   * A new secret must not overwrite one that another upload now uses, and the existing secrets must
   * still exist.
   */
  private async assertSecretsFit(
    { secrets }: Previewed,
    { name, metadata }: Upload,
    tx: Transaction,
  ): Promise<void> {
    const [stored, users] = [
      await this.storedSecrets.ids(tx),
      await this.uploads.namesBySecret(tx),
    ];
    const added = new Map(secrets);
    const isOwn = (secret: string): boolean =>
      users.get(secret)?.every((user) => user === name) ?? false;
    const misfit = secretNames(metadata.policy?.secrets).find((secret) =>
      added.has(secret) ? stored.includes(secret) && !isOwn(secret) : !stored.includes(secret),
    );
    if (misfit)
      throw new StaleError(
        `The secret ${misfit} was changed after this preview. Preview it again.`,
      );
  }
}
