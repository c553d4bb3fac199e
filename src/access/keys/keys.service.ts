import { randomBytes } from 'node:crypto';
import { Injectable, Logger, type OnApplicationBootstrap } from '@nestjs/common';
import { z } from 'zod';
import { Coalesced } from '../../common/coalesced';
import { NotFoundError } from '../../common/refusals';
import { sha256 } from '../../common/sha256';
import { within } from '../../common/within';
import { auditEvent } from '../../storage/journal';
import { Store } from '../../storage/store';
import { newKey } from '../admin-key';
import { type Caller, KEY_ID_PREFIX } from '../caller';
import { callerWith, termsOf } from './key-terms';
import { type KeyView, keyView, type NewKeyDto, type NewKeyView } from './key.dto';

const CATCH_UP_WAIT_MS = 2000;

// A key is 256 random bits, so a fast hash is as good as a slow one.
const storedKey = keyView.extend({ sha256: z.string() });

/** The keys that an admin has issued. They are held in memory, so they work while the store is away. */
@Injectable()
export class KeysService implements OnApplicationBootstrap {
  private readonly logger = new Logger('Keys');
  private readonly listeners: ((id: string) => void)[] = [];
  private readonly reloads = new Coalesced(() =>
    this.reload().catch((error: Error) =>
      this.logger.warn(`The keys stay as they were. ${error.message}`),
    ),
  );
  private byHash = new Map<string, Caller>();

  constructor(private readonly store: Store) {}

  async onApplicationBootstrap(): Promise<void> {
    await this.reload();
    this.store.onChange(() => this.reloads.run());
  }

  /** A promise only where another replica may have issued or revoked the key without our knowing. */
  holderOf(hash: string): Caller | Promise<Caller | undefined> {
    const known = this.byHash.get(hash);
    if (known && !this.store.needsCatchUp) return known;
    return within(CATCH_UP_WAIT_MS, this.store.catchUp()).then(() => this.byHash.get(hash));
  }

  /** Called on every replica, with the key's id. */
  onRevoked(listener: (id: string) => void): void {
    this.listeners.push(listener);
  }

  async list(): Promise<KeyView[]> {
    return (await this.stored()).map((key) => keyView.parse(key));
  }

  async create(asked: NewKeyDto, caller: Caller): Promise<NewKeyView> {
    const terms = termsOf(asked, Date.now());
    const id = KEY_ID_PREFIX + randomBytes(8).toString('hex');
    const view = { id, ...terms, created_at: new Date().toISOString(), created_by: caller.id };
    const key = newKey();
    await this.store.update(() => ({
      records: [{ kind: 'keys', id, value: { ...view, sha256: sha256(key) } }],
      event: auditEvent(caller, 'key.create', id, { details: terms }),
    }));
    await this.reloads.run();
    return { ...view, key };
  }

  async revoke(id: string, caller: Caller): Promise<void> {
    await this.store.update(async (_, reader) => {
      const record = await reader.record('keys', id);
      if (record === undefined) throw new NotFoundError('There is no key with that id.');
      const details = { name: storedKey.safeParse(record).data?.name };
      return {
        records: [{ kind: 'keys', id }],
        event: auditEvent(caller, 'key.revoke', id, { details }),
      };
    });
    await this.reloads.run();
    // The reload may have failed.
    this.replaceKeys(new Map([...this.byHash].filter(([, holder]) => holder.id !== id)));
  }

  private async reload(): Promise<void> {
    this.replaceKeys(new Map((await this.stored()).map((key) => [key.sha256, callerWith(key)])));
  }

  private replaceKeys(byHash: Map<string, Caller>): void {
    const before = this.byHash;
    this.byHash = byHash;
    for (const [hash, { id }] of before) {
      if (!this.byHash.has(hash)) for (const listener of this.listeners) listener(id);
    }
  }

  /** A record that is not understood lets nobody in. */
  private async stored(): Promise<z.output<typeof storedKey>[]> {
    const records = await this.store.reader.records('keys');
    return [...records.values()].flatMap((record) => storedKey.safeParse(record).data ?? []);
  }
}
