import { setTimeout as sleep } from 'node:timers/promises';
import { ADMIN_ID } from '../../common/caller-ids';
import type { Settings } from '../../config/settings';
import type { KeyHolder } from '../../storage/records/key-holders.repository';
import type { EncryptionState } from '../../storage/records/server-state.repository';
import type { Store } from '../../storage/store';
import type { Transaction } from '../../storage/transaction';
import { fingerprintOf, newEncryptionKey, openSecret, sealSecret } from './cipher';
import { EncryptionRecords } from './encryption-records';
import { HandoverKeyPair, holdsKey } from './handover';
import { Keyring } from './keyring';

const POLL_MS = 100;

export interface RotationReport {
  /** `resumed` where an interrupted run had chosen the key, `unchanged` where one had finished. */
  readonly outcome: 'rotated' | 'resumed' | 'unchanged';
  readonly secrets: number;
  /** The secrets that the old key did not open either. They are left as they are. */
  readonly unreadable: string[];
  /** Absent where a variable holds the key. */
  readonly keyFile?: string;
  readonly oldKeyFile?: string;
  readonly servers: { name: string; key: 'saved' | 'in memory' | 'unconfirmed' }[];
}

interface Plan {
  readonly outcome: RotationReport['outcome'];
  /** The store's key. It equals `newKey` where the rotation has already taken effect. */
  readonly oldKey: string;
  readonly newKey: string;
}

/**
 * Changes the encryption key in four steps, after each write of which every secret can be read:
 * save and announce the new key, wait until the running servers have it, re-encrypt, and clean up.
 */
export class KeyRotation {
  private readonly records: EncryptionRecords;
  private readonly keyring: Keyring;
  private readonly keyPair = new HandoverKeyPair();
  private readonly sentTo = new Set<string>();
  private readonly givenKey?: string;

  constructor(
    private readonly store: Store,
    settings: Settings,
  ) {
    this.records = new EncryptionRecords(store);
    this.keyring = new Keyring(settings);
    this.givenKey = settings.storage.newEncryptionKey;
  }

  async run(waitSeconds: number): Promise<RotationReport> {
    const plan = await this.store.transaction((tx) => this.begin(tx));
    if (plan.oldKey !== plan.newKey) await this.handOver(plan, waitSeconds);
    const counts = await this.store.transaction((tx) => this.reencrypt(plan, tx));
    const state = await this.store.transaction((tx) => this.finish(plan, counts.secrets, tx));
    return { ...counts, outcome: plan.outcome, ...(await this.whereKeysAre(plan, state)) };
  }

  private async begin(tx: Transaction): Promise<Plan> {
    const state = await this.records.state(tx);
    const oldKey = await this.currentKey(state);
    const fingerprint = this.keyring.add(oldKey);
    const unfinished = await this.keyring.find(state.rotation?.to);
    if (unfinished === oldKey && (this.givenKey ?? oldKey) === oldKey)
      return { outcome: 'resumed', oldKey, newKey: oldKey };
    if (this.givenKey === oldKey) {
      if (state.retired) return { outcome: 'unchanged', oldKey, newKey: oldKey };
      throw new Error('MCP_BOX_NEW_ENCRYPTION_KEY is the key that is in use. Give a new one.');
    }

    // A rotation that has not taken effect may be replaced by another: nothing needs its key yet.
    const newKey = this.givenKey ?? unfinished ?? this.generateKey();
    const to = this.keyring.add(newKey);
    if (state.retired?.[to]) {
      throw new Error(
        `MCP_BOX_NEW_ENCRYPTION_KEY is a key that was retired at ${state.retired[to]}. Give a new one.`,
      );
    }
    const announced = { ...state, fingerprint, rotation: announcement(to) };
    await this.saveKeyFiles(announced);
    this.records.saveState(announced, tx);
    return { outcome: newKey === unfinished ? 'resumed' : 'rotated', oldKey, newKey };
  }

  private async currentKey(state: EncryptionState): Promise<string> {
    const { description } = this.store;
    if (!state.fingerprint) {
      const key = await this.keyring.configured();
      if (key) return key;
      throw new Error(`There is no key to rotate: ${description} has not used one yet.`);
    }
    const key = await this.keyring.find(state.fingerprint);
    if (key) return key;
    throw new Error(`Nothing was changed. ${await this.keyring.mismatch(state, description)}`);
  }

  /** Only where it can be kept. One that was only printed would be lost with the terminal. */
  private generateKey(): string {
    if (this.keyring.usesFile) return newEncryptionKey();
    throw new Error(
      'The key comes from MCP_BOX_ENCRYPTION_KEY, which this command cannot change. Make a new key with ' +
        '"openssl rand -base64 32", keep it safe, and run this again with MCP_BOX_NEW_ENCRYPTION_KEY set to it.',
    );
  }

  private async saveKeyFiles(state: EncryptionState): Promise<void> {
    await this.keyring.saveFiles(state).catch((cause: Error) => {
      throw new Error(
        `Cannot save the new key beside ${this.keyring.file}: ${cause.message}. Every secret is still readable. ` +
          'Make that directory writable, or give the keys in MCP_BOX_ENCRYPTION_KEY and MCP_BOX_NEW_ENCRYPTION_KEY, and run this again.',
        { cause },
      );
    });
  }

  /** A server that does not answer in time may be dead. If it is only paused, it finds its envelope later. */
  private async handOver(plan: Plan, waitSeconds: number): Promise<void> {
    const deadline = performance.now() + waitSeconds * 1000;
    for (;;) {
      const lacking = await this.holdersWithoutNewKey(plan);
      if (lacking.some(([id]) => !this.sentTo.has(id))) {
        const sent = await this.store.transaction(async (tx) => {
          const state = await this.ownState(plan, tx);
          const ids = await this.sendKey(plan, tx);
          // A change of the state is what makes servers look for envelopes.
          const rotation = announcement(fingerprintOf(plan.newKey));
          this.records.saveState({ ...state, rotation }, tx);
          return ids;
        });
        for (const id of sent) this.sentTo.add(id);
      }
      if (lacking.length === 0 || performance.now() >= deadline) return;
      await sleep(POLL_MS);
    }
  }

  private async holdersWithoutNewKey(
    { oldKey, newKey }: Plan,
    tx?: Transaction,
  ): Promise<[string, KeyHolder][]> {
    const holders = [...(await this.records.holders.all(tx))];
    return holders.filter(([, holder]) => holdsKey(holder, oldKey) && !holdsKey(holder, newKey));
  }

  private async sendKey(plan: Plan, tx: Transaction): Promise<string[]> {
    const lacking = await this.holdersWithoutNewKey(plan, tx);
    for (const [id, holder] of lacking) {
      const envelope = this.keyPair.seal(holder.public_key, plan.oldKey, plan.newKey);
      this.records.holders.save(id, { ...holder, envelope }, tx);
    }
    return lacking.map(([id]) => id);
  }

  /**
   * The file store writes one record at a time. So each secret first gets a second copy under the
   * new key, then the state switches to that key, and only then are the old copies dropped.
   */
  private async reencrypt(
    plan: Plan,
    tx: Transaction,
  ): Promise<Pick<RotationReport, 'secrets' | 'unreadable'>> {
    const { oldKey, newKey } = plan;
    const { secrets } = this.records;
    const state = await this.ownState(plan, tx);
    const all = await secrets.all(tx);
    const unreadable: string[] = [];
    const changes = [...all].flatMap(([name, secret]) => {
      const value = openSecret([oldKey, newKey], name, secret);
      if (value === undefined) unreadable.push(name);
      if (value === undefined || (oldKey === newKey && secret.next === undefined)) return [];
      return [{ name, secret, value, next: sealSecret(newKey, name, value) }];
    });

    if (oldKey !== newKey) {
      // For a server that has started since the last look.
      await this.sendKey(plan, tx);
      for (const { name, secret, value, next } of changes)
        secrets.save(name, { ...secret, sealed: sealSecret(oldKey, name, value), next }, tx);
      const retired = { ...state.retired, [fingerprintOf(oldKey)]: new Date().toISOString() };
      this.records.saveState({ ...state, fingerprint: fingerprintOf(newKey), retired }, tx);
    }
    for (const { name, secret, next } of changes)
      secrets.save(name, { sealed: next, updated_at: secret.updated_at }, tx);
    return { secrets: all.size - unreadable.length, unreadable };
  }

  private async finish(plan: Plan, secrets: number, tx: Transaction): Promise<EncryptionState> {
    const { rotation, ...state } = await this.ownState(plan, tx);
    await this.records.secrets.deleteDrafts();
    await this.saveKeyFiles(state);
    if (rotation) {
      this.records.saveState(state, tx);
      tx.audit({ id: ADMIN_ID }, 'store.rotate_key', '', { details: { secrets } });
    }
    return state;
  }

  private async ownState({ oldKey, newKey }: Plan, tx: Transaction): Promise<EncryptionState> {
    const state = await this.records.state(tx);
    const { fingerprint, rotation } = state;
    const isOwn =
      (rotation?.to ?? fingerprint) === fingerprintOf(newKey) &&
      [oldKey, newKey].map(fingerprintOf).includes(fingerprint ?? '');
    if (isOwn) return state;
    throw new Error(
      'Another command has changed the encryption key meanwhile, so this one has stopped. Every secret is still readable.',
    );
  }

  private async whereKeysAre(
    { oldKey, newKey }: Plan,
    { fingerprint = '' }: EncryptionState,
  ): Promise<Pick<RotationReport, 'keyFile' | 'oldKeyFile' | 'servers'>> {
    const { keyring } = this;
    const holders = [...(await this.records.holders.all()).values()];
    const servers = holders.flatMap((holder): RotationReport['servers'] => {
      const { name, saved } = holder;
      if (holdsKey(holder, newKey))
        return [{ name, key: saved.includes(fingerprint) ? 'saved' : 'in memory' }];
      return holdsKey(holder, oldKey) ? [{ name, key: 'unconfirmed' }] : [];
    });
    if (!keyring.usesFile) return { servers };
    const oldKeyFile = oldKey === newKey ? undefined : keyring.retiredFile(fingerprintOf(oldKey));
    return { servers, keyFile: keyring.file, oldKeyFile };
  }
}

function announcement(to: string): EncryptionState['rotation'] {
  return { to, announced_at: new Date().toISOString() };
}
