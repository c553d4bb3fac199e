import { createCipheriv, createDecipheriv, hkdfSync, randomBytes } from 'node:crypto';
import { join } from 'node:path';
import { Injectable, Logger, type OnApplicationBootstrap } from '@nestjs/common';
import { createKeyFile, readKeyFile } from '../common/key-file';
import { Settings } from '../config/settings';
import { SecretsRepository } from '../storage/records/secrets.repository';
import { ServerStateRepository } from '../storage/records/server-state.repository';
import { Store } from '../storage/store';
import { StoreUnavailableError } from '../storage/store.errors';
import type { Transaction } from '../storage/transaction';

const CIPHER = 'aes-256-gcm';
const NONCE_BYTES = 12;
const TAG_BYTES = 16;

/** Encrypts values that a copy of the store must not reveal. The store holds only the key's fingerprint. */
@Injectable()
export class EncryptionService implements OnApplicationBootstrap {
  private readonly logger = new Logger('Store');
  private readonly file: string;
  private key?: string;

  constructor(
    private readonly store: Store,
    private readonly state: ServerStateRepository,
    private readonly secrets: SecretsRepository,
    { storage, paths }: Settings,
  ) {
    this.file = join(paths.config, 'encryption.key');
    this.key = storage.encryptionKey;
  }

  /** The first server of a database leaves its fingerprint at once, so that the second can compare. */
  async onApplicationBootstrap(): Promise<void> {
    try {
      if (this.store.isRemote) {
        await this.store.transaction(async (tx) => {
          if (!(await this.storedFingerprint(tx))) await this.saveFingerprint(tx);
        });
      }
      const stored = await this.storedFingerprint();
      if (stored === undefined) return;
      const key = await this.existingKey();
      if (!key || fingerprintOf(key) !== stored) this.logger.warn(this.mismatch());
    } catch (error) {
      this.logger.warn(`Secrets cannot be used: ${(error as Error).message}`);
    }
  }

  /** Belongs in the transaction that stores anything sealed. A store with no secret takes on any key. */
  async saveFingerprint(tx: Transaction): Promise<void> {
    const fingerprint = fingerprintOf(await this.keyForSealing());
    const stored = await this.storedFingerprint(tx);
    if (stored === fingerprint) return;
    if (stored && (await this.secrets.ids(tx)).length > 0) {
      throw new StoreUnavailableError(this.mismatch());
    }
    this.state.save('encryption-key', { fingerprint }, tx);
  }

  /** The text opens only under the same label, so it cannot be moved to another secret's name. */
  async seal(label: string, text: string): Promise<string> {
    const nonce = randomBytes(NONCE_BYTES);
    const cipher = createCipheriv(CIPHER, derive(await this.keyForSealing(), 'secrets'), nonce);
    cipher.setAAD(Buffer.from(label));
    const body = Buffer.concat([cipher.update(text), cipher.final()]);
    return Buffer.concat([nonce, cipher.getAuthTag(), body]).toString('base64');
  }

  /** Undefined where it was sealed with another key, or has been altered. */
  async open(label: string, sealed: string): Promise<string | undefined> {
    const key = await this.existingKey();
    if (!key) return undefined;
    try {
      const bytes = Buffer.from(sealed, 'base64');
      const nonce = bytes.subarray(0, NONCE_BYTES);
      const options = { authTagLength: TAG_BYTES };
      const decipher = createDecipheriv(CIPHER, derive(key, 'secrets'), nonce, options);
      decipher.setAAD(Buffer.from(label));
      decipher.setAuthTag(bytes.subarray(NONCE_BYTES, NONCE_BYTES + TAG_BYTES));
      const body = bytes.subarray(NONCE_BYTES + TAG_BYTES);
      return Buffer.concat([decipher.update(body), decipher.final()]).toString();
    } catch {
      return undefined;
    }
  }

  private async storedFingerprint(tx?: Transaction): Promise<string | undefined> {
    return (await this.state.find('encryption-key', tx))?.fingerprint;
  }

  private async existingKey(): Promise<string | undefined> {
    return (this.key ||= await readKeyFile(this.file));
  }

  private async keyForSealing(): Promise<string> {
    if ((await this.existingKey()) === undefined) {
      await createKeyFile(this.file, randomBytes(32).toString('base64'));
    }
    const key = await this.existingKey();
    if (key) return key;
    throw new StoreUnavailableError(
      `${this.file} is empty. Restore it, or delete it to get a new key.`,
    );
  }

  private mismatch(): string {
    return (
      `This server holds a different encryption key than the one that ${this.store.description} was set up with, ` +
      'so it cannot read the secrets that other servers store there. Set MCP_BOX_ENCRYPTION_KEY to the same ' +
      "value on every server: that of the first server's setting, or the text of its config/encryption.key."
    );
  }
}

function derive(key: string, purpose: string): Buffer {
  return Buffer.from(hkdfSync('sha256', key, '', `mcp-box ${purpose}`, 32));
}

function fingerprintOf(key: string): string {
  return derive(key, 'fingerprint').toString('hex', 0, 16);
}
