import { KeyHoldersRepository } from '../../storage/records/key-holders.repository';
import { SecretsRepository } from '../../storage/records/secrets.repository';
import {
  type EncryptionState,
  ServerStateRepository,
} from '../../storage/records/server-state.repository';
import type { Store } from '../../storage/store';
import type { Transaction } from '../../storage/transaction';
import type { Keyring } from './keyring';

/** All that a store holds about encryption. Made from the store itself, as commands run without Nest. */
export class EncryptionRecords {
  readonly secrets: SecretsRepository;
  readonly holders: KeyHoldersRepository;
  private readonly server: ServerStateRepository;

  constructor(store: Store) {
    this.secrets = store.records(SecretsRepository.kind, SecretsRepository.schema);
    this.holders = store.records(KeyHoldersRepository.kind, KeyHoldersRepository.schema);
    this.server = new ServerStateRepository(store);
  }

  async state(tx?: Transaction): Promise<EncryptionState> {
    return (await this.server.find('encryption-key', tx)) ?? {};
  }

  saveState(state: EncryptionState, tx: Transaction): void {
    this.server.save('encryption-key', state, tx);
  }
}

/** What an operator must still do about the encryption key on this machine. */
export async function encryptionWarnings(store: Store, keyring: Keyring): Promise<string[]> {
  const records = new EncryptionRecords(store);
  const state = await records.state();
  const warnings = [];
  const isNeeded = (await records.secrets.ids()).length > 0 || (await keyring.retiredAt(state));
  if (state.fingerprint && isNeeded && !(await keyring.find(state.fingerprint))) {
    warnings.push(
      (await keyring.retiredAt(state))
        ? await keyring.mismatch(state, store.description)
        : `The secrets are under an encryption key that this machine lacks. Put it in ${keyring.file} or MCP_BOX_ENCRYPTION_KEY.`,
    );
  }
  if (state.rotation) {
    warnings.push(
      'A rotation of the encryption key is unfinished. Run rotate-encryption-key again.',
    );
  }
  return warnings;
}
