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

/** Values for uploads, kept encrypted. No route gives one back. */
@Injectable()
export class SecretsService {
  constructor(
    private readonly store: Store,
    private readonly encryption: EncryptionService,
  ) {}

  /** By name. A secret that this server's key does not open has no value. */
  async values(): Promise<Map<string, string | undefined>> {
    const values = new Map<string, string | undefined>();
    for (const [name, record] of await this.store.reader.records('secrets')) {
      values.set(name, await this.encryption.open(name, String(isObject(record) && record.sealed)));
    }
    return values;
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
    await this.store.update(async (_, reader) => ({
      records: [
        ...(await this.encryption.claim(reader)),
        { kind: 'secrets', id: name, value: record },
      ],
      event: auditEvent(caller, 'secret.set', name),
    }));
    await this.store.catchUp();
  }

  async delete(name: string, caller: Caller): Promise<void> {
    await this.store.update(async (current, reader) => {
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
}

function usersOf(secret: string, { uploads }: StoreContents): string[] {
  const names = (profile: unknown): unknown =>
    isObject(profile) && isObject(profile.policy) && profile.policy.secrets;
  return uploads
    .filter(({ profile }) => [names(profile)].flat().includes(secret))
    .map(({ name }) => name);
}
