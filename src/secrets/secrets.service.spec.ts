import { rmSync } from 'node:fs';
import { tempDirectory } from '../../test/support/box';
import { ADMIN } from '../access/caller';
import { readSettings } from '../config/settings';
import { FileStore } from '../storage/file/file.store';
import { SecretsRepository } from '../storage/records/secrets.repository';
import { EncryptionService } from './encryption/encryption.service';
import { SecretsService } from './secrets.service';

const home = tempDirectory();
const settings = readSettings({ MCP_BOX_HOME: home });
const stores = [new FileStore(settings), new FileStore(settings)];
const [secrets, elsewhere] = stores.map((store) => {
  const records = store.records(SecretsRepository.kind, SecretsRepository.schema);
  const encryption = new EncryptionService(store, settings);
  return new SecretsService(store, records, store.uploads, encryption, undefined as never);
});

afterAll(async () => {
  await Promise.all(stores.map((store) => store.close()));
  rmSync(home, { recursive: true });
});

it('reads the values once for each change', async () => {
  await secrets.set('A', 'one', ADMIN);
  expect(await secrets.valuesFor(['A'])).toBe(await secrets.values());
  await secrets.set('A', 'two', ADMIN);
  expect((await secrets.values()).get('A')).toBe('two');
});

it('finds a secret that another process has just stored', async () => {
  await secrets.values();
  await elsewhere.set('B', 'new', ADMIN);
  expect((await secrets.valuesFor(['B'])).get('B')).toBe('new');
});
