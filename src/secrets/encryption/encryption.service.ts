import { randomUUID } from 'node:crypto';
import { hostname } from 'node:os';
import {
  Injectable,
  Logger,
  type OnApplicationBootstrap,
  type OnModuleDestroy,
} from '@nestjs/common';
import { DAY_MS, HOUR_MS } from '../../common/durations';
import { SerialTask } from '../../common/serial-task';
import { within } from '../../common/within';
import { Settings } from '../../config/settings';
import type { StoredSecret } from '../../storage/records/secrets.repository';
import type { EncryptionState } from '../../storage/records/server-state.repository';
import { Store } from '../../storage/store';
import { StoreUnavailableError } from '../../storage/store.errors';
import type { Transaction } from '../../storage/transaction';
import { openSecret, sealSecret } from './cipher';
import { EncryptionRecords } from './encryption-records';
import { HandoverKeyPair, proofOfKey } from './handover';
import { Keyring } from './keyring';

/** A process renews its record every hour, so one that is older than this was killed. */
const ABANDONED_HOLDER_MS = DAY_MS;
const DEREGISTER_WAIT_MS = 1000;

/**
 * Encrypts what a copy of the store must not give away. The store holds only the key's fingerprint.
 * The process registers there as a holder of the key, so that a rotation can send it the next one.
 */
@Injectable()
export class EncryptionService implements OnApplicationBootstrap, OnModuleDestroy {
  private readonly logger = new Logger('Store');
  private readonly id = randomUUID();
  private readonly keyPair = new HandoverKeyPair();
  private readonly records: EncryptionRecords;
  private readonly keyring: Keyring;
  private readonly updates = new SerialTask(() =>
    this.update().catch((error: Error) => {
      // The store reports its own outages, and announces a change when it is back.
      if (!(error instanceof StoreUnavailableError)) this.warn(error);
    }),
  );
  /** The result of `summarise` at the last registration. */
  private registered?: string;
  private lastWarning?: string;
  private renewal?: NodeJS.Timeout;
  private isStopping = false;

  constructor(
    private readonly store: Store,
    settings: Settings,
  ) {
    this.records = new EncryptionRecords(store);
    this.keyring = new Keyring(settings);
  }

  async onApplicationBootstrap(): Promise<void> {
    await this.start().catch((error: Error) => {
      if (error instanceof RetiredKeyError) throw error;
      this.warn(error);
    });
    // Not awaited, so that requests which catch up with the store never wait for its lock.
    this.store.onChange(() => void this.updates.run());
    this.renewal = setInterval(() => {
      this.registered &&= 'due';
      void this.updates.run();
    }, HOUR_MS).unref();
  }

  async onModuleDestroy(): Promise<void> {
    this.isStopping = true;
    clearInterval(this.renewal);
    const deregister = async (): Promise<void> => {
      await this.updates.run();
      if (!this.registered) return;
      await this.store.transaction((tx) => this.records.holders.delete(this.id, tx));
    };
    await within(
      DEREGISTER_WAIT_MS,
      deregister().catch(() => undefined),
    );
  }

  /** Takes the transaction that stores the result, so that no rotation comes between the two. */
  async seal(name: string, value: string, tx: Transaction): Promise<string> {
    return sealSecret(await this.keyForSealing(tx), name, value);
  }

  /** Undefined where it was sealed with another key, or has been altered. */
  async open(name: string, secret: StoredSecret): Promise<string | undefined> {
    const value = openSecret(this.keyring.known(), name, secret);
    if (value !== undefined) return value;
    await this.collectKeys();
    return openSecret(this.keyring.known(), name, secret);
  }

  private async start(): Promise<void> {
    // The first server of a database leaves its fingerprint at once, so that the second can compare.
    if (this.store.isRemote && !(await this.records.state()).fingerprint) {
      await this.store.transaction(async (tx) => {
        if (!(await this.records.state(tx)).fingerprint) await this.keyForSealing(tx);
      });
    }
    await this.updates.run();
    const state = await this.records.state();
    if (!state.fingerprint || (await this.find(state.fingerprint))) return;
    const mismatch = await this.keyring.mismatch(state, this.store.description);
    if (await this.keyring.retiredAt(state)) throw new RetiredKeyError(mismatch);
    this.logger.warn(mismatch);
  }

  /** A store with no secret takes on any key that it has not retired. */
  private async keyForSealing(tx: Transaction): Promise<string> {
    const state = await this.records.state(tx);
    const current = await this.find(state.fingerprint, tx);
    if (current) return current;
    const key = await this.keyring.configuredOrNew();
    const isInUse = state.fingerprint && (await this.records.secrets.ids(tx)).length > 0;
    if (isInUse || (await this.keyring.retiredAt(state))) {
      throw new StoreUnavailableError(await this.keyring.mismatch(state, this.store.description));
    }
    this.records.saveState({ fingerprint: this.keyring.add(key), retired: state.retired }, tx);
    return key;
  }

  private async find(fingerprint?: string, tx?: Transaction): Promise<string | undefined> {
    if (fingerprint && !(await this.keyring.find(fingerprint))) await this.collectKeys(tx);
    return this.keyring.find(fingerprint);
  }

  /** Reads the key files again, and the envelope that a rotation may have left for this process. */
  private async collectKeys(tx?: Transaction): Promise<void> {
    await this.keyring.load();
    const envelope = (await this.records.holders.find(this.id, tx))?.envelope;
    if (!envelope) return;
    for (const oldKey of this.keyring.known()) {
      const newKey = this.keyPair.open(envelope, oldKey);
      if (newKey) this.keyring.add(newKey);
    }
  }

  /** Takes the store's lock only where the keys have changed. */
  private async update(): Promise<void> {
    if (this.isStopping) return;
    const summary = await this.summarise(await this.records.state());
    if (summary === undefined || summary === this.registered) return;
    this.registered = (await this.store.transaction((tx) => this.register(tx))) ?? this.registered;
  }

  /** Changes with the store's keys. Undefined where this process lacks the current one. */
  private async summarise(
    { fingerprint, rotation }: EncryptionState,
    tx?: Transaction,
  ): Promise<string | undefined> {
    if (!(await this.find(fingerprint, tx))) return undefined;
    const hasNext = rotation?.to !== fingerprint && (await this.find(rotation?.to, tx));
    return hasNext ? `${fingerprint} ${rotation?.to}` : fingerprint;
  }

  /** The new record tells a rotation that its key has arrived, so the key files are written first. */
  private async register(tx: Transaction): Promise<string | undefined> {
    const { holders } = this.records;
    const state = await this.records.state(tx);
    const summary = await this.summarise(state, tx);
    if (summary === undefined) return undefined;
    await this.keyring.saveFiles(state).catch((error: Error) => {
      this.logger.warn(`Could not update ${this.keyring.file}: ${error.message}`);
    });
    const saved = await this.keyring.load();
    if (!saved.includes(state.fingerprint ?? '')) {
      this.logger.warn(
        'The encryption key has been rotated, and this server has the new one only in memory. ' +
          'Set MCP_BOX_ENCRYPTION_KEY to the new key before it restarts.',
      );
    }
    for (const [id, { seen_at }] of await holders.all(tx)) {
      if (Date.now() - Date.parse(seen_at) > ABANDONED_HOLDER_MS) holders.delete(id, tx);
    }
    const { publicKey } = this.keyPair;
    const holder = {
      name: `${hostname()}, process ${process.pid}`,
      seen_at: new Date().toISOString(),
      public_key: publicKey,
      proofs: this.keyring.known().map((key) => proofOfKey(key, publicKey)),
      saved,
    };
    holders.save(this.id, holder, tx);
    return summary;
  }

  private warn({ message }: Error): void {
    if (message !== this.lastWarning) this.logger.warn(`Secrets cannot be used: ${message}`);
    this.lastWarning = message;
  }
}

/** Stops the start, since the server would otherwise look ready without the tools that have secrets. */
class RetiredKeyError extends Error {}
