import { Injectable } from '@nestjs/common';
import type { Caller } from '../access/caller';
import { isObject } from '../common/is-object';
import { ConflictError, NotFoundError } from '../common/refusals';
import { EncryptionService } from '../storage/encryption.service';
import { auditEvent } from '../storage/journal';
import { Store, type StoreContents } from '../storage/store';

export interface SecretSummary {
  readonly name: string;
  readonly updated_at: string;
  /** The uploads whose policy names it. */
  readonly used_by: string[];
}

/** By name. A secret that this server's key does not open has no value. */
export type SecretValues = ReadonlyMap<string, string | undefined>;

/** Values for uploads, kept encrypted. No route gives one back. */
@Injectable()
export class SecretsService {
  private reading?: Promise<SecretValues>;

  constructor(
    private readonly store: Store,
    private readonly encryption: EncryptionService,
  ) {
    // Ahead of the listeners that ask for the values, as those depend on this service.
    store.onChange(() => (this.reading = undefined));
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
    const contents = await this.store.read();
    return [...(await this.store.reader.records('secrets'))].map(([name, record]) => ({
      name,
      updated_at: String(isObject(record) && record.updated_at),
      used_by: usersOf(name, contents),
    }));
  }

  async set(name: string, value: string, caller: Caller): Promise<void> {
    const record = {
      sealed: await this.encryption.seal(name, value),
      updated_at: new Date().toISOString(),
    };
    await this.store.updateAndCatchUp(async (_, reader) => ({
      records: [
        ...(await this.encryption.claim(reader)),
        { kind: 'secrets', id: name, value: record },
      ],
      event: auditEvent(caller, 'secret.set', name),
    }));
  }

  async delete(name: string, caller: Caller): Promise<void> {
    await this.store.updateAndCatchUp(async (current, reader) => {
      if (!(await reader.recordIds('secrets')).includes(name)) {
        throw new NotFoundError(`There is no secret named ${name}.`);
      }
      const users = usersOf(name, current);
      if (users.length > 0) {
        throw new ConflictError(
          `The secret ${name} is in the policy of ${users.map((user) => `"${user}"`).join(', ')}. Take it out there first.`,
        );
      }
      return {
        records: [{ kind: 'secrets', id: name }],
        event: auditEvent(caller, 'secret.delete', name),
      };
    });
  }

  private async read(): Promise<SecretValues> {
    const values = new Map<string, string | undefined>();
    for (const [name, record] of await this.store.reader.records('secrets')) {
      values.set(name, await this.encryption.open(name, String(isObject(record) && record.sealed)));
    }
    return values;
  }
}

function usersOf(secret: string, { uploads }: StoreContents): string[] {
  const names = (profile: unknown): unknown =>
    isObject(profile) && isObject(profile.policy) && profile.policy.secrets;
  return uploads
    .filter(({ profile }) => [names(profile)].flat().includes(secret))
    .map(({ name }) => name);
}
