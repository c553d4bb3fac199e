import { Injectable, type OnApplicationBootstrap } from '@nestjs/common';
import type { Caller } from '../access/caller';
import { ConflictError, NotFoundError } from '../common/refusals';
import { SerialTask } from '../common/serial-task';
import { CallLogService } from '../observability/activity/call-log.service';
import { SecretsRepository } from '../storage/records/secrets.repository';
import { Store } from '../storage/store';
import type { Transaction } from '../storage/transaction';
import { UploadsRepository } from '../storage/uploads/uploads.repository';
import { EncryptionService } from './encryption/encryption.service';
import type { SecretSummary } from './secret.dto';

/** By name. A secret that this server's key does not open has no value. */
export type SecretValues = ReadonlyMap<string, string | undefined>;

/** Values for uploads, kept encrypted. No route gives one back. */
@Injectable()
export class SecretsService implements OnApplicationBootstrap {
  private reading?: Promise<SecretValues>;

  constructor(
    private readonly store: Store,
    private readonly secrets: SecretsRepository,
    private readonly uploads: UploadsRepository,
    private readonly encryption: EncryptionService,
    private readonly callLog: CallLogService,
  ) {
    // Ahead of the listeners that ask for the values, as those depend on this service.
    store.onChange(() => (this.reading = undefined));
  }

  async onApplicationBootstrap(): Promise<void> {
    const masking = new SerialTask(() => this.maskInCallLog());
    await masking.run();
    this.store.onChange(() => masking.run());
  }

  /** All of them, read and decrypted once for each change of the store. */
  values(): Promise<SecretValues> {
    return (this.reading ??= this.read().catch((error: unknown) => {
      this.reading = undefined;
      throw error;
    }));
  }

  /** Looks again for one that is missing: another process may have stored it a moment ago. */
  async valuesFor(names: readonly string[] = []): Promise<SecretValues> {
    if (names.length === 0) return new Map();
    const known = await this.values();
    return names.every((name) => known.get(name) !== undefined) ? known : this.read();
  }

  async list(): Promise<SecretSummary[]> {
    const users = await this.uploads.namesBySecret();
    const all = [...(await this.secrets.all())];
    return all.map(([name, { updated_at }]) => ({
      name,
      updated_at,
      used_by: users.get(name) ?? [],
    }));
  }

  async set(name: string, value: string, caller: Caller): Promise<void> {
    await this.store.transactionAndCatchUp((tx) => this.write(name, value, caller, tx));
  }

  async write(name: string, value: string, caller: Caller, tx: Transaction): Promise<void> {
    const sealed = await this.encryption.seal(name, value, tx);
    this.secrets.save(name, { sealed, updated_at: new Date().toISOString() }, tx);
    tx.audit(caller, 'secret.set', name);
  }

  async delete(name: string, caller: Caller): Promise<void> {
    await this.store.transactionAndCatchUp(async (tx) => {
      if (!(await this.secrets.ids(tx)).includes(name)) {
        throw new NotFoundError(`There is no secret named ${name}.`);
      }
      const users = (await this.uploads.namesBySecret(tx)).get(name);
      if (users) {
        throw new ConflictError(
          `The secret ${name} is in the policy of ${users.map((user) => `"${user}"`).join(', ')}. Remove it from there first.`,
        );
      }
      this.secrets.delete(name, tx);
      tx.audit(caller, 'secret.delete', name);
    });
  }

  private async read(): Promise<SecretValues> {
    const values = new Map<string, string | undefined>();
    for (const [name, secret] of await this.secrets.all()) {
      values.set(name, await this.encryption.open(name, secret));
    }
    return values;
  }

  /** While the store is unavailable, the secrets that are already known stay masked. */
  private async maskInCallLog(): Promise<void> {
    const values = await this.values().catch(() => undefined);
    if (values) this.callLog.maskSecrets([...values.values()]);
  }
}
