import { isDeepStrictEqual } from 'node:util';
import { Injectable, Logger } from '@nestjs/common';
import type { Caller } from '../../access/caller';
import { actorId } from '../../common/caller-ids';
import { ConflictError } from '../../common/refusals';
import { secretNames } from '../../common/secret-names';
import type { LoadProgress } from '../../sandbox/program';
import { SecretsService } from '../../secrets/secrets.service';
import { Store } from '../../storage/store';
import type { Transaction } from '../../storage/transaction';
import type { Declaration } from '../../storage/uploads/stored-upload';
import { UploadsRepository } from '../../storage/uploads/uploads.repository';
import { PolicyService } from '../policy/policy.service';
import { assertFree, nameConflict } from '../publishing/name-conflict';
import { UploadProvider } from '../publishing/upload-provider.service';
import { toolWarnings } from '../schemas/tool-definitions';
import { SourcesService } from '../sources/sources.service';
import type { Upload } from '../upload';
import { type VersionChange, withoutRepeat } from './next-version';

export interface SavedUpload {
  readonly upload: Upload & { readonly declaration: Declaration };
  /** Absent where the name was free. */
  readonly previous?: Upload;
  /** False if it is identical to the stored upload. */
  readonly changed: boolean;
  readonly warnings: readonly string[];
}

/** Runs before the load, to avoid a pointless one, and again under the store's lock. */
export type Plan = (tx?: Transaction) => Promise<VersionChange>;

interface LoadOptions {
  /** The values of secrets that are not stored yet, by name. */
  readonly newSecrets?: Iterable<readonly [string, string]>;
  readonly progress?: LoadProgress;
}

/** Loads and stores an upload's next version. A failure at any step changes nothing. */
@Injectable()
export class VersionsService {
  private readonly logger = new Logger('Uploads');

  constructor(
    private readonly store: Store,
    private readonly uploads: UploadsRepository,
    private readonly sources: SourcesService,
    private readonly provider: UploadProvider,
    private readonly policies: PolicyService,
    private readonly secrets: SecretsService,
  ) {}

  async save(caller: Caller, plan: Plan): Promise<SavedUpload> {
    const checked = await this.check(caller, plan);
    return this.commit(caller, (tx) => this.write(caller, plan, checked, tx));
  }

  /** Runs `write` in a transaction, which fails where the upload's names are taken. */
  async commit(
    caller: Caller,
    write: (tx: Transaction) => Promise<SavedUpload>,
  ): Promise<SavedUpload> {
    const saved = await this.store.transactionAndCatchUp(async (tx) => {
      const written = await write(tx);
      if (written.changed) this.assertNamesFree(caller, written, await this.uploads.list(tx));
      return written;
    });
    this.announce(caller, saved);
    return saved;
  }

  /** All that `save` does, short of storing. */
  async check(caller: Caller, plan: Plan): Promise<SavedUpload> {
    const loaded = await this.load(plan);
    await this.store.catchUp();
    this.assertNamesFree(caller, loaded, await this.uploads.list());
    return loaded;
  }

  /** Runs no code. */
  async checkPolicy(upload: Upload): Promise<void> {
    const names = secretNames(upload.metadata.policy?.secrets);
    await this.policies.check(upload, await this.secrets.valuesFor(names));
  }

  /** Finds out what the next version declares. */
  async load(plan: Plan, options: LoadOptions = {}): Promise<SavedUpload> {
    const change = await plan();
    const { previous, next } = change;
    const declaration = next.declaration ?? (await this.describe(change, options));
    const upload = withoutRepeat(previous, { ...next, declaration });
    const { source, kind } = this.sources.of(upload);
    const warnings = [
      ...(kind.warnings?.(source, declaration) ?? []),
      ...declaration.tools.flatMap(toolWarnings),
    ];
    return {
      upload,
      previous,
      changed: upload.metadata !== previous?.metadata,
      warnings,
    };
  }

  /** `uploads` is the complete list that the store will hold. */
  assertNamesFree(caller: Caller, { upload }: SavedUpload, uploads: readonly Named[]): void {
    const others = uploads.filter(({ name }) => name !== upload.name);
    const conflict =
      nameConflict(upload, others) ?? this.provider.builtInConflict(upload.declaration);
    assertFree(caller, upload, conflict);
  }

  /** Adds what `load` returned to the transaction. It does not check the names. */
  async write(
    caller: Caller,
    plan: Plan,
    loaded: SavedUpload,
    tx: Transaction,
  ): Promise<SavedUpload> {
    const { previous, next } = await plan(tx);
    const { code, metadata, declaration } = loaded.upload;
    const { policy, prefix, restored_from } = next.metadata;
    if (
      next.code !== code ||
      prefix !== metadata.prefix ||
      !isDeepStrictEqual(policy, metadata.policy)
    ) {
      throw new ConflictError(
        `The upload "${next.name}" was changed by another request. Try again.`,
      );
    }
    const upload = withoutRepeat(previous, { ...next, declaration });
    const changed = upload.metadata !== previous?.metadata;
    const saved = { ...loaded, upload, previous, changed };
    if (!changed) return saved;
    if (previous) await this.uploads.replace(previous, upload, tx);
    else this.uploads.save(upload, tx);
    const replacement = restored_from === undefined ? 'replace' : 'rollback';
    tx.audit(caller, `upload.${previous ? replacement : 'add'}`, next.name, {
      version: upload.metadata.version,
      details: {
        tools: toolNames(saved),
        source: this.sources.label(upload),
        restored_from,
        policy,
      },
    });
    return saved;
  }

  announce(caller: Caller, saved: SavedUpload): void {
    if (!saved.changed) return;
    const { name, metadata } = saved.upload;
    const verb = saved.previous ? `saved version ${metadata.version} of` : 'added';
    this.logger.log(
      `${actorId(caller)} ${verb} "${name}", with ${toolNames(saved).join(', ') || 'no tools'}`,
    );
    for (const warning of saved.warnings) this.logger.warn(warning);
  }

  private async describe(
    { previous, next, upgrade }: VersionChange,
    { newSecrets = [], progress }: LoadOptions,
  ): Promise<Declaration> {
    const { policy } = next.metadata;
    const stored = await this.secrets.valuesFor(secretNames(policy?.secrets));
    const secrets = new Map([...stored, ...newSecrets]);
    const options = { name: next.name, progress, ...this.policies.launchOptions(next, secrets) };
    return this.sources.describe(next, options, { replaces: previous, upgrade });
  }
}

type Named = Parameters<typeof nameConflict>[0];

export function toolNames({ upload }: SavedUpload): string[] {
  return upload.declaration.tools.map(({ name }) => name);
}
