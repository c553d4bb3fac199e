import 'reflect-metadata';
import { KeyRotation, type RotationReport } from '../secrets/encryption/rotation';
import { oneLine } from './terminal/plain-text';
import { serverSettings, withStore } from './with-store';

const OUTCOMES = {
  rotated: 'Rotated the encryption key of',
  resumed: 'Finished the interrupted rotation of the encryption key of',
  unchanged: 'The new key is already the encryption key of',
};
const SERVER_STATES = {
  saved: 'has the new key, and keeps it over a restart',
  'in memory': 'uses the new key, but must be given it before it restarts',
  unconfirmed: 'did not answer; if it has stopped, give it the new key before it starts',
};

export async function rotateEncryptionKey(waitSeconds: number): Promise<void> {
  const settings = await serverSettings();
  await withStore(settings, async (store) => {
    const report = await new KeyRotation(store, settings).run(waitSeconds);
    for (const line of describe(report, store.description)) console.log(oneLine(line));
  });
}

function* describe(report: RotationReport, store: string): Iterable<string> {
  const { outcome, secrets, unreadable, keyFile, oldKeyFile, servers } = report;
  yield `${OUTCOMES[outcome]} ${store}. Secrets: ${secrets}.`;
  if (unreadable.length > 0)
    yield `Warning: the old key did not open ${unreadable.join(', ')}. Set those secrets again.`;
  yield keyFile
    ? `The new key is in ${keyFile}.`
    : 'Now set MCP_BOX_ENCRYPTION_KEY to the new key on every server, and unset MCP_BOX_NEW_ENCRYPTION_KEY.';
  if (oldKeyFile) yield `The old key is in ${oldKeyFile}.`;
  yield 'Keep the old key for as long as you keep backups that were made with it.';
  for (const { name, key } of servers) yield `The server on ${name} ${SERVER_STATES[key]}.`;
}
