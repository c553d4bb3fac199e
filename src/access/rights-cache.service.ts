import { isDeepStrictEqual } from 'node:util';
import { Injectable, Logger, type OnApplicationBootstrap } from '@nestjs/common';
import { KEY_ID_PREFIX, NESTED_ID_MARK } from '../common/caller-ids';
import { SerialTask } from '../common/serial-task';
import { within } from '../common/within';
import { KeysRepository, type StoredKey } from '../storage/records/keys.repository';
import { RolesRepository } from '../storage/records/roles.repository';
import { Store } from '../storage/store';
import type { Caller } from './caller';
import { holdersOf, type KeyHolder, secretEndsAt } from './keys/key-holders';
import { rightsOf, type Roles } from './rights';

const CATCH_UP_WAIT_MS = 2000;

/** Caches the keys and roles in memory, so that they keep working while the store is unavailable. */
@Injectable()
export class RightsCache implements OnApplicationBootstrap {
  roles: Roles = new Map();
  /** By id. */
  holders: ReadonlyMap<string, KeyHolder> = new Map();
  private keys: readonly StoredKey[] = [];
  private byHash = new Map<string, Caller>();
  private readonly logger = new Logger('Keys');
  private readonly revocationListeners: ((id: string) => void)[] = [];
  private readonly changeListeners: (() => void)[] = [];
  private readonly reloads = new SerialTask(() =>
    this.load().catch((error: Error) =>
      this.logger.warn(
        `Could not reload the keys, so the cached ones stay in use. ${error.message}`,
      ),
    ),
  );

  constructor(
    private readonly store: Store,
    private readonly storedKeys: KeysRepository,
    private readonly storedRoles: RolesRepository,
  ) {}

  async onApplicationBootstrap(): Promise<void> {
    await this.load();
    this.store.onChange(() => this.reload());
  }

  /** Whether another replica may have changed a key or a role without our knowing. */
  get mayBeStale(): boolean {
    return this.store.needsCatchUp;
  }

  async catchUp(): Promise<void> {
    await within(CATCH_UP_WAIT_MS, this.store.catchUp());
  }

  reload(): Promise<void> {
    return this.reloads.run();
  }

  /** Resolves once every replica has applied what has been committed. */
  async propagate(): Promise<void> {
    await Promise.all([this.reload(), this.store.waitForReplicas()]);
  }

  /** Its key may have expired. */
  callerWithHash(hash: string): Caller | undefined {
    const caller = this.byHash.get(hash);
    return caller && !this.isRotatedOut(caller) ? caller : undefined;
  }

  /** Whether the secret that it presented has been replaced, and the overlap is over. */
  isRotatedOut({ id, generation }: Caller): boolean {
    const key = this.holders.get(id)?.key;
    return key !== undefined && secretEndsAt(key, generation) <= Date.now();
  }

  /** See `AccessService.current`. */
  current(caller: Caller): Caller | undefined {
    const { id, claims, generation, filter, filesUrl } = caller;
    if (claims) return { ...caller, ...rightsOf(claims, this.roles) };
    if (!id.startsWith(KEY_ID_PREFIX)) return caller;
    const [keyId = id] = id.split(NESTED_ID_MARK);
    const now = this.holders.get(keyId)?.caller;
    if (!now || (now.expiresAt ?? Infinity) <= Date.now()) return undefined;
    return keyId === id ? { ...now, generation, filter, filesUrl } : caller;
  }

  /** Drops keys that were revoked in the store, in case the reload failed. */
  forget(ids: readonly string[]): void {
    const kept = this.keys.filter(({ id }) => !ids.includes(id));
    this.replace(kept, this.roles);
  }

  onRevoked(listener: (id: string) => void): void {
    this.revocationListeners.push(listener);
  }

  onChange(listener: () => void): void {
    this.changeListeners.push(listener);
  }

  private async load(): Promise<void> {
    const roles = await this.storedRoles.all();
    this.replace([...(await this.storedKeys.all()).values()], roles);
  }

  private replace(keys: readonly StoredKey[], roles: Roles): void {
    if (isDeepStrictEqual([keys, roles], [this.keys, this.roles])) return;
    const before = this.holders;
    this.keys = keys;
    this.roles = roles;
    this.holders = holdersOf(keys, roles);
    this.byHash = new Map();
    for (const { key, caller } of this.holders.values()) {
      const { sha256, previous_sha256, generation = 0 } = key;
      if (previous_sha256)
        this.byHash.set(previous_sha256, { ...caller, generation: generation - 1 });
      this.byHash.set(sha256, caller);
    }
    for (const id of before.keys()) {
      if (!this.holders.has(id)) for (const listener of this.revocationListeners) listener(id);
    }
    for (const listener of this.changeListeners) listener();
  }
}
