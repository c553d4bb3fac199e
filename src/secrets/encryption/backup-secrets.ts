import { SERVER_KIND } from '../../storage/records/record-kinds';
import { SecretsRepository } from '../../storage/records/secrets.repository';
import {
  type EncryptionState,
  encryptionState,
} from '../../storage/records/server-state.repository';
import type { Store } from '../../storage/store';
import type { RecordChange, Transaction } from '../../storage/transaction';
import { fingerprintOf, openSecret, sealSecret } from './cipher';
import { EncryptionRecords } from './encryption-records';
import type { Keyring } from './keyring';

const isState = ({ kind, id }: RecordChange): boolean =>
  kind === SERVER_KIND && id === 'encryption-key';
const isSecret = ({ kind }: RecordChange): boolean => kind === SecretsRepository.kind;

export function encryptionStateOf(records: readonly RecordChange[]): EncryptionState {
  return encryptionState.parse(records.find(isState)?.value);
}

/**
 * Brings a backup's secrets under the store's key, where this machine has both keys. Otherwise they
 * stay as they are, and the store takes on their key, which it can only while it has no secrets.
 */
export class BackupSecrets {
  private readonly records: EncryptionRecords;

  constructor(
    store: Store,
    private readonly keyring: Keyring,
    /** Keys that the backup may be under, besides those of this machine. */
    private readonly givenKeys: readonly string[],
  ) {
    this.records = new EncryptionRecords(store);
  }

  async adapt(all: readonly RecordChange[], tx: Transaction): Promise<RecordChange[]> {
    const records = all.filter((record) => !isState(record));
    const backup = encryptionStateOf(all);
    if (!backup.fingerprint || !records.some(isSecret)) return records;

    const state = await this.records.state(tx);
    const hasSecrets = (await this.records.secrets.ids(tx)).length > 0;
    const storeKey =
      (await this.keyring.find(state.fingerprint)) ??
      (hasSecrets ? undefined : await this.keyring.configured());
    const backupKey = await this.findKey(backup.fingerprint);
    const keys = storeKey && backupKey ? { storeKey, backupKey } : undefined;

    const fingerprint = keys ? fingerprintOf(keys.storeKey) : backup.fingerprint;
    const retired = { ...backup.retired, ...state.retired };
    if (keys && retired[fingerprint]) {
      throw new Error(
        `Nothing was imported: this machine's encryption key was retired at ${retired[fingerprint]}. Give it the current key, or a new one.`,
      );
    }
    if (fingerprint !== state.fingerprint) {
      if (hasSecrets || retired[fingerprint]) {
        throw new Error(
          "Nothing was imported: the backup's secrets are under another encryption key than the store's. " +
            (backupKey
              ? "Set MCP_BOX_ENCRYPTION_KEY to the store's key."
              : "Give the backup's key with --old-key-file."),
        );
      }
      const hasRetired = Object.keys(retired).length > 0;
      this.records.saveState({ fingerprint, retired: hasRetired ? retired : undefined }, tx);
    }
    if (!keys) return records;
    const adapted = [];
    for (const record of records)
      adapted.push(isSecret(record) ? await this.reseal(record, keys, tx) : record);
    return adapted;
  }

  private async findKey(fingerprint: string): Promise<string | undefined> {
    const others = [...this.givenKeys, ...(await this.keyring.retired())];
    return (
      (await this.keyring.find(fingerprint)) ??
      others.find((key) => fingerprintOf(key) === fingerprint)
    );
  }

  private async reseal(
    record: RecordChange,
    { storeKey, backupKey }: { storeKey: string; backupKey: string },
    tx: Transaction,
  ): Promise<RecordChange> {
    const { id: name } = record;
    const secret = SecretsRepository.schema.parse(record.value);
    const value = openSecret([backupKey], name, secret);
    if (value === undefined) return record;
    const { updated_at } = secret;
    // Two encryptions of one value differ, and must not count as a conflict.
    const stored = await this.records.secrets.find(name, tx);
    if (stored && openSecret([storeKey], name, stored) === value)
      return { ...record, value: { ...stored, updated_at } };
    if (storeKey === backupKey && secret.next === undefined) return record;
    return { ...record, value: { sealed: sealSecret(storeKey, name, value), updated_at } };
  }
}
