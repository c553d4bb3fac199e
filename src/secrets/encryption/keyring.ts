import { readdir, rm } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import {
  followLinks,
  ignoreMissing,
  makeDirectory,
  removeAbandonedDrafts,
  replaceFile,
} from '../../common/disk';
import { createKeyFile, readKeyFile } from '../../common/key-file';
import type { Settings } from '../../config/settings';
import type { EncryptionState } from '../../storage/records/server-state.repository';
import { StoreUnavailableError } from '../../storage/store.errors';
import { fingerprintOf, newEncryptionKey } from './cipher';

/** The encryption keys that this process knows, and the variables and files in which it keeps them. */
export class Keyring {
  readonly file: string;
  /** Holds a rotation's new key until that has taken effect. */
  readonly nextFile: string;
  readonly usesFile: boolean;
  private readonly variable?: string;
  private readonly newVariable?: string;
  /** By fingerprint. */
  private readonly keys = new Map<string, string>();

  constructor({ storage, paths }: Settings) {
    this.file = join(paths.config, 'encryption.key');
    this.nextFile = `${this.file}.next`;
    this.variable = storage.encryptionKey;
    this.newVariable = storage.newEncryptionKey;
    this.usesFile = this.variable === undefined;
  }

  known(): string[] {
    return [...this.keys.values()];
  }

  /** Keeps the key in memory, and returns its fingerprint. */
  add(key: string): string {
    const fingerprint = fingerprintOf(key);
    this.keys.set(fingerprint, key);
    return fingerprint;
  }

  /** Reads the keys that a restart would find, and returns their fingerprints. */
  async load(): Promise<string[]> {
    // In this order, since another process may be moving the key from the first file to the second.
    const next = this.usesFile ? await readKeyFile(this.nextFile) : undefined;
    return [next, await this.configured(), this.newVariable].flatMap((key) =>
      key ? [this.add(key)] : [],
    );
  }

  async find(fingerprint: string | undefined): Promise<string | undefined> {
    if (fingerprint === undefined) return undefined;
    if (!this.keys.has(fingerprint)) await this.load();
    return this.keys.get(fingerprint);
  }

  /** That of `MCP_BOX_ENCRYPTION_KEY`, or else of the key file. */
  async configured(): Promise<string | undefined> {
    return this.variable ?? ((await readKeyFile(this.file)) || undefined);
  }

  async configuredOrNew(): Promise<string> {
    if (!(await this.configured())) await createKeyFile(this.file, newEncryptionKey());
    const key = await this.configured();
    if (key) return key;
    throw new StoreUnavailableError(
      `${this.file} is empty. Restore it, or delete it to get a new key.`,
    );
  }

  /**
   * Makes the key files hold the keys that the state names. Call it under the store's lock, as
   * processes may share the files. The store's key is in one of them at every moment.
   */
  async saveFiles({ fingerprint, rotation }: EncryptionState): Promise<void> {
    const current = await this.find(fingerprint);
    if (!this.usesFile || !current) return;
    const old = await this.configured();
    if (old !== current) {
      if (old) await createKeyFile(this.retiredFile(fingerprintOf(old)), old);
      await this.write(this.file, current);
    }
    const [next, saved] = [await this.find(rotation?.to), await readKeyFile(this.nextFile)];
    if (next && next !== current) {
      if (saved !== next) await this.write(this.nextFile, next);
    } else if (saved === current) {
      await rm(this.nextFile);
    }
  }

  /** Where a key is kept after its rotation, since older backups need it. */
  retiredFile(fingerprint: string): string {
    return `${this.file}.old-${fingerprint.slice(0, 8)}`;
  }

  async retired(): Promise<string[]> {
    const [directory, prefix] = [dirname(this.file), basename(this.retiredFile(''))];
    const names = (await readdir(directory).catch(ignoreMissing)) ?? [];
    const files = names.filter((name) => name.startsWith(prefix));
    const keys = await Promise.all(files.map((name) => readKeyFile(join(directory, name))));
    return keys.flatMap((key) => key || []);
  }

  /** Why this process cannot use the store's secrets, given that it lacks the store's key. */
  async mismatch(state: EncryptionState, store: string): Promise<string> {
    const retiredAt = await this.retiredAt(state);
    if (retiredAt) {
      const place = this.usesFile ? this.file : 'MCP_BOX_ENCRYPTION_KEY';
      return (
        `The encryption key in ${place} was replaced by rotate-encryption-key at ${retiredAt}, and no longer opens ${store}. ` +
        'Put the new key there. It is the value that MCP_BOX_NEW_ENCRYPTION_KEY had, or else in config/encryption.key ' +
        'where the command ran (in encryption.key.next if it was interrupted).'
      );
    }
    return (
      `This server holds a different encryption key than the one that ${store} was set up with, ` +
      'so it cannot read the secrets that other servers store there. Set MCP_BOX_ENCRYPTION_KEY to the same ' +
      "value on every server: that of the first server's setting, or the text of its config/encryption.key."
    );
  }

  /** When a rotation replaced the configured key, if one has. */
  async retiredAt({ retired }: EncryptionState): Promise<string | undefined> {
    const key = await this.configured();
    return key && retired?.[fingerprintOf(key)];
  }

  private async write(file: string, key: string): Promise<void> {
    await makeDirectory(dirname(file));
    await removeAbandonedDrafts(dirname(file));
    await replaceFile(await followLinks(file), `${key}\n`);
  }
}
