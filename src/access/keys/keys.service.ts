import { createHmac, randomBytes } from 'node:crypto';
import { Injectable, Logger, type OnApplicationBootstrap } from '@nestjs/common';
import { actorId, KEY_ID_PREFIX } from '../../common/caller-ids';
import { NotFoundError } from '../../common/refusals';
import { SerialTask } from '../../common/serial-task';
import { sha256 } from '../../common/sha256';
import { within } from '../../common/within';
import { keySchema, KeysRepository, type StoredKey } from '../../storage/records/keys.repository';
import { Store } from '../../storage/store';
import { AdminKey, newKey } from '../admin-key';
import { ADMIN, type Caller } from '../caller';
import { callerOfKey, type KeyOptions, resolveKeyOptions } from './key-options';
import type { KeyResponse, NewKeyDto, NewKeyResponse } from './key.dto';

const CATCH_UP_WAIT_MS = 2000;

/** The keys that an admin has issued. They are held in memory, so they work while the store is away. */
@Injectable()
export class KeysService implements OnApplicationBootstrap {
  private readonly logger = new Logger('Keys');
  private readonly listeners: ((id: string) => void)[] = [];
  private readonly reloads = new SerialTask(() =>
    this.reload().catch((error: Error) =>
      this.logger.warn(`The keys stay as they were. ${error.message}`),
    ),
  );
  private byHash = new Map<string, Caller>();

  constructor(
    private readonly store: Store,
    private readonly keys: KeysRepository,
    private readonly adminKey: AdminKey,
  ) {}

  async onApplicationBootstrap(): Promise<void> {
    await this.reload();
    this.store.onChange(() => this.reloads.run());
  }

  async authenticate(hash: string): Promise<Caller | undefined> {
    const known = this.find(hash);
    if (known && !this.store.needsCatchUp) return known;
    // Another replica may have issued or revoked the key without our knowing.
    await within(CATCH_UP_WAIT_MS, this.store.catchUp());
    return this.find(hash);
  }

  /** From memory. It may have expired. */
  callerWithId(id: string): Caller | undefined {
    return [...this.byHash.values()].find((holder) => holder.id === id);
  }

  /** Called on every replica, with the key's id. */
  onRevoked(listener: (id: string) => void): void {
    this.listeners.push(listener);
  }

  async list(): Promise<KeyResponse[]> {
    return (await this.stored()).map((key) => keySchema.parse(key));
  }

  create(dto: NewKeyDto, caller: Caller): Promise<NewKeyResponse> {
    return this.issue(resolveKeyOptions(dto, Date.now()), actorId(caller), caller);
  }

  /** A key that ends with `maker`, which may itself be a session. Its options must have `opened_by`. */
  openSession(options: KeyOptions, maker: Caller): Promise<NewKeyResponse> {
    return this.issue(options, maker.id, maker);
  }

  /** Also ends the console sessions that the key opened. Resolves once every replica refuses them. */
  async revoke(id: string, caller: Caller): Promise<void> {
    const expiresAt = [...this.byHash.values()].find((holder) => holder.id === id)?.expiresAt;
    const ended = await this.store.transaction(async (tx) => {
      if (!(await this.keys.ids(tx)).includes(id)) {
        throw new NotFoundError('There is no key with that id.');
      }
      const keys = await this.keys.all(tx);
      const others = [...keys.values()].filter((key) => key.id !== id);
      const kept = new Set(withoutOrphans(others));
      const ids = [id, ...others.filter((key) => !kept.has(key)).map((key) => key.id)];
      for (const each of ids) this.keys.delete(each, tx);
      tx.audit(caller, 'key.revoke', id, { details: { name: keys.get(id)?.name } });
      return ids;
    });
    await this.reloads.run();
    // The reload may have failed.
    this.replaceKeys(new Map([...this.byHash].filter(([, holder]) => !ended.includes(holder.id))));
    // All refuse an expired key already, and a sign-in may remove many.
    if ((expiresAt ?? Infinity) > Date.now()) await this.store.waitForReplicas();
  }

  private async issue(options: KeyOptions, by: string, caller: Caller): Promise<NewKeyResponse> {
    const id = KEY_ID_PREFIX + randomBytes(8).toString('hex');
    const record = { id, ...options, created_at: new Date().toISOString(), created_by: by };
    const key = newKey();
    const hash = options.opened_by?.id === ADMIN.id ? this.withAdminKey(sha256(key)) : sha256(key);
    await this.store.transaction((tx) => {
      this.keys.save(id, { ...record, sha256: hash }, tx);
      tx.audit(caller, 'key.create', id, { details: options });
    });
    await this.reloads.run();
    return { ...record, key };
  }

  private find(hash: string): Caller | undefined {
    return this.byHash.get(hash) ?? this.byHash.get(this.withAdminKey(hash));
  }

  /**
   * What is stored for a session of the admin key, so that it works only while that key is in force.
   * A fingerprint of the admin key would let whoever reads the store test guesses at it.
   */
  private withAdminKey(hash: string): string {
    return createHmac('sha256', this.adminKey.value).update(hash).digest('hex');
  }

  private async reload(): Promise<void> {
    this.replaceKeys(new Map((await this.stored()).map((key) => [key.sha256, callerOfKey(key)])));
  }

  private replaceKeys(byHash: Map<string, Caller>): void {
    const before = this.byHash;
    this.byHash = byHash;
    for (const [hash, { id }] of before) {
      if (!this.byHash.has(hash)) for (const listener of this.listeners) listener(id);
    }
  }

  private async stored(): Promise<readonly StoredKey[]> {
    return withoutOrphans([...(await this.keys.all()).values()]);
  }
}

/** Leaves out each console session whose key is gone, and the sessions that it opened in turn. */
function withoutOrphans(keys: readonly StoredKey[]): readonly StoredKey[] {
  const ids = new Set(keys.map(({ id }) => id));
  const kept = keys.filter(
    ({ opened_by, created_by }) =>
      !opened_by || !created_by.startsWith(KEY_ID_PREFIX) || ids.has(created_by),
  );
  return kept.length === keys.length ? keys : withoutOrphans(kept);
}
