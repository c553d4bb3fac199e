import { createHmac, randomBytes } from 'node:crypto';
import { Injectable } from '@nestjs/common';
import { actorId, KEY_ID_PREFIX } from '../../common/caller-ids';
import { ConflictError, InvalidError, NotFoundError, StaleError } from '../../common/refusals';
import { sha256 } from '../../common/sha256';
import { etagOf, namesEtag } from '../../http/preconditions';
import { keySchema, KeysRepository, type StoredKey } from '../../storage/records/keys.repository';
import { rightsSchema, RolesRepository } from '../../storage/records/roles.repository';
import { Store } from '../../storage/store';
import type { Transaction } from '../../storage/transaction';
import { AdminKey, newKey } from '../admin-key';
import { ADMIN, type Caller } from '../caller';
import { changeDetails, changedFields } from '../changed-fields';
import { RightsCache } from '../rights-cache.service';
import { holdersOf, type KeyHolder } from './key-holders';
import { changeKeyOptions, type KeyOptions, resolveKeyOptions } from './key-options';
import type { KeyResponse, NewKeyDto, NewKeyResponse, RotationDto } from './key.dto';
import { LastUseService } from './last-use.service';

type SessionOptions = KeyOptions & Pick<StoredKey, 'opened_by' | 'opened_with'>;

/** The keys that an admin has issued. */
@Injectable()
export class KeysService {
  constructor(
    private readonly store: Store,
    private readonly keys: KeysRepository,
    private readonly roles: RolesRepository,
    private readonly cache: RightsCache,
    private readonly lastUse: LastUseService,
    private readonly adminKey: AdminKey,
  ) {}

  async authenticate(hash: string): Promise<Caller | undefined> {
    const known = this.withHash(hash);
    if (known && !this.cache.mayBeStale) return known;
    // Another replica may have issued, changed or revoked the key without our knowing.
    await this.cache.catchUp();
    return this.withHash(hash);
  }

  /** Called on every replica with the revoked key's id. It is not called for a rotation. */
  onRevoked(listener: (id: string) => void): void {
    this.cache.onRevoked(listener);
  }

  /** By id, as the store has them now. */
  async holders(): Promise<Map<string, KeyHolder>> {
    return holdersOf([...(await this.keys.all()).values()], await this.roles.all());
  }

  async list(): Promise<KeyResponse[]> {
    const [holders, times] = [await this.holders(), await this.lastUse.all()];
    return [...holders.values()].map(({ key, caller }) => {
      // A console session ends with the key that opened it.
      const end = key.opened_by && caller.expiresAt;
      const expires_at = end && end < Infinity ? new Date(end).toISOString() : key.expires_at;
      return responseOf({ ...key, expires_at }, times);
    });
  }

  async read(id: string): Promise<KeyResponse> {
    const key = (await this.list()).find((each) => each.id === id);
    if (key) return key;
    throw noSuchKey();
  }

  create(dto: NewKeyDto, caller: Caller): Promise<NewKeyResponse> {
    return this.issue(resolveKeyOptions(dto, Date.now()), actorId(caller), caller);
  }

  /** Creates a key that depends on `maker`, which may itself be a session. `opened_by` must be set. */
  openSession(options: SessionOptions, maker: Caller): Promise<NewKeyResponse> {
    return this.issue(options, maker.id, maker);
  }

  /** Resolves once every replica has applied the change. */
  async update(
    id: string,
    changes: unknown,
    caller: Caller,
    ifMatch?: string,
  ): Promise<KeyResponse> {
    const updated = await this.store.transaction(async (tx) => {
      const key = await this.changeable(id, tx);
      if (ifMatch !== undefined && !namesEtag(ifMatch, keyEtag(key)))
        throw new StaleError(`The key "${key.name}" has changed since it was read.`);
      const options = changeKeyOptions(key, changes, Date.now());
      if (changedFields(key, options).length === 0) return key;
      const added = options.roles.filter((role) => !key.roles.includes(role));
      await this.assertRolesExist(added, tx);
      this.keys.save(id, { ...key, ...options }, tx);
      const details = { name: options.name, ...changeDetails(key, options) };
      tx.audit(caller, 'key.update', id, { details });
      return { ...key, ...options };
    });
    await this.cache.propagate();
    return responseOf(updated, await this.lastUse.all());
  }

  /** At most two secrets work at a time, so this ends the overlap of an earlier rotation. */
  async rotate(id: string, { overlap = 0 }: RotationDto, caller: Caller): Promise<NewKeyResponse> {
    const secret = newKey();
    // Nothing may fail after the commit, or the new secret would be lost.
    const times = await this.lastUse.all();
    const rotated = await this.store.transaction(async (tx) => {
      const key = await this.changeable(id, tx);
      const now = Date.now();
      const next = {
        ...key,
        sha256: sha256(secret),
        generation: (key.generation ?? 0) + 1,
        rotated_at: new Date(now).toISOString(),
        previous_sha256: overlap > 0 ? key.sha256 : undefined,
        overlap_ends_at: overlap > 0 ? new Date(now + overlap * 1000).toISOString() : undefined,
      };
      this.keys.save(id, next, tx);
      tx.audit(caller, 'key.rotate', id, { details: { name: key.name, overlap } });
      return next;
    });
    await this.cache.propagate();
    return { ...responseOf(rotated, times), key: secret };
  }

  /** Also ends the console sessions that the key opened. Resolves once every replica refuses them. */
  async revoke(id: string, caller: Caller): Promise<void> {
    const expiresAt = this.cache.holders.get(id)?.caller.expiresAt;
    const ended = await this.store.transaction(async (tx) => {
      if (!(await this.keys.ids(tx)).includes(id)) throw noSuchKey();
      const keys = await this.keys.all(tx);
      const others = [...keys.values()].filter((key) => key.id !== id);
      const kept = holdersOf(others, await this.roles.all(tx));
      const ids = [id, ...others.map((key) => key.id).filter((other) => !kept.has(other))];
      for (const each of ids) {
        this.keys.delete(each, tx);
        this.lastUse.delete(each, tx);
      }
      tx.audit(caller, 'key.revoke', id, { details: { name: keys.get(id)?.name } });
      return ids;
    });
    await this.cache.reload();
    this.cache.forget(ended);
    // Every replica already refuses an expired key, so do not wait: a sign-in may remove many.
    if ((expiresAt ?? Infinity) > Date.now()) await this.store.waitForReplicas();
  }

  private async issue(
    options: SessionOptions,
    by: string,
    caller: Caller,
  ): Promise<NewKeyResponse> {
    const id = KEY_ID_PREFIX + randomBytes(8).toString('hex');
    const key = newKey();
    const hash = options.opened_by?.id === ADMIN.id ? this.withAdminKey(sha256(key)) : sha256(key);
    const created = { created_at: new Date().toISOString(), created_by: by };
    const record = { id, ...options, ...created, sha256: hash };
    await this.store.transaction(async (tx) => {
      if (!options.opened_by) await this.assertRolesExist(options.roles, tx);
      this.keys.save(id, record, tx);
      tx.audit(caller, 'key.create', id, { details: options });
    });
    await this.cache.reload();
    return { ...responseOf(record), key };
  }

  private async changeable(id: string, tx: Transaction): Promise<StoredKey> {
    const key = await this.keys.find(id, tx);
    if (!key) throw noSuchKey();
    if (!key.opened_by) return key;
    throw new ConflictError(
      'This is a console session, which takes its rights from the key that opened it. Change that key, or revoke the session.',
    );
  }

  private async assertRolesExist(names: readonly string[], tx: Transaction): Promise<void> {
    if (names.length === 0) return;
    const known = await this.roles.all(tx);
    const unknown = names.find((name) => !known.has(name));
    if (unknown === undefined) return;
    throw new InvalidError(
      `There is no role named ${JSON.stringify(unknown)}. Create it first, with "mcp-box roles set" or PUT /api/v1/roles/{name}.`,
    );
  }

  private withHash(hash: string): Caller | undefined {
    return this.cache.callerWithHash(hash) ?? this.cache.callerWithHash(this.withAdminKey(hash));
  }

  /**
   * What is stored for a session of the admin key, so that it works only while that key is
   * unchanged. A fingerprint of the admin key would let anyone who reads the store test guesses
   * against it.
   */
  private withAdminKey(hash: string): string {
    return createHmac('sha256', this.adminKey.value).update(hash).digest('hex');
  }
}

export function noSuchKey(): NotFoundError {
  return new NotFoundError('There is no key with that id.');
}

function keyEtag(key: StoredKey): string {
  return etagOf([key.name, rightsSchema.parse(key), key.roles, key.expires_at]);
}

function responseOf(key: StoredKey, lastUses?: ReadonlyMap<string, string>): KeyResponse {
  return {
    ...keySchema.parse(key),
    last_used_at: lastUses?.get(key.id) ?? null,
    etag: keyEtag(key),
  };
}
