import { randomBytes } from 'node:crypto';
import { type Box, startBox, tempDirectory } from '../support/box';
import { addRevealer, keyIn, openedBy, revealed, runBeside } from '../support/encryption';
import { eventually } from '../support/eventually';
import { startPostgres } from '../support/postgres';
import { writeFiles } from '../support/projects';
import { ageLock, KILL_STEP, killAt } from './kill-points';
import { figure } from './soak';

const NAMES = ['A', 'B', 'C'];
const ROTATE = ['rotate-encryption-key', '--wait', '20'];
const TIMEOUT_MS = 900_000;
const TOOLS = { MCP_BOX_TOOLSETS: 'tools' };

const random = () => randomBytes(24).toString('hex');
const keysOnDisk = ({ home }: Box) => [keyIn(home, 'encryption.key.next'), keyIn(home)];

const cleanups: (() => Promise<unknown>)[] = [];
afterEach(async () => {
  for (const cleanup of cleanups.splice(0).reverse()) await cleanup();
});

async function start(env: Record<string, string | undefined>) {
  const box = await startBox({ env: { ...TOOLS, ...env } });
  cleanups.push(() => box.stop());
  return box;
}

async function database() {
  const postgres = await startPostgres();
  cleanups.push(() => postgres.stop());
  return { DATABASE_URL: postgres.url };
}

async function storeSecrets(box: Box) {
  const secrets = Object.fromEntries(NAMES.map((name) => [name, random()]));
  for (const name of NAMES) await box.setSecret(name, secrets[name]!);
  await addRevealer(box, NAMES);
  return secrets;
}

/** Kills the command before its first write, then before its second, and so on until it gets through. */
async function killAtEveryWrite(title: string, boxes: Box[], usesVariables = false) {
  const [first] = boxes as [Box];
  const secrets = await storeSecrets(first);
  let oldKey = keyIn(first.home) ?? first.env.MCP_BOX_ENCRYPTION_KEY!;
  let write = 1;
  for (; ; write += KILL_STEP) {
    const given = usesVariables ? random() : undefined;
    const env = given && { MCP_BOX_ENCRYPTION_KEY: oldKey, MCP_BOX_NEW_ENCRYPTION_KEY: given };
    const killed = await runBeside(first, ROTATE, { ...env, ...killAt(write) });
    ageLock(first);

    // With the keys that a restart would find, and on the running servers, which also write.
    for (const box of boxes.filter(({ env }) => !env.MCP_BOX_ENCRYPTION_KEY))
      expect([write, await openedBy(box, ...keysOnDisk(box))]).toEqual([write, secrets]);
    if (given) expect(await openedBy(first, oldKey, given)).toEqual(secrets);
    const name = NAMES[write % NAMES.length]!;
    await boxes[write % boxes.length]!.setSecret(name, (secrets[name] = random()));
    for (const box of boxes)
      await eventually(async () => expect(await revealed(box)).toEqual(Object.values(secrets)));

    if (killed.signal) {
      expect(await runBeside(first, ROTATE, { ...env })).toMatchObject({ status: 0, stderr: '' });
    } else {
      expect(killed).toMatchObject({ status: 0, stderr: '' });
    }
    const newKey = given ?? keyIn(first.home)!;
    expect(await openedBy(first, newKey)).toEqual(secrets);
    expect([write, await openedBy(first, oldKey)]).toEqual([write, {}]);
    oldKey = newKey;
    if (!killed.signal) break;
  }
  // At least the two copies of each secret.
  expect(write).toBeGreaterThan(2 * NAMES.length);
  figure(`${write - 1} kills of rotate-encryption-key on ${title}`);
}

it(
  'survives a kill before any write on the file store, with a key file',
  async () => killAtEveryWrite('the file store, with a key file', [await start({})]),
  TIMEOUT_MS,
);

it(
  'survives a kill before any write on the file store, with variables',
  async () => {
    const box = await start({ MCP_BOX_ENCRYPTION_KEY: random() });
    await killAtEveryWrite('the file store, with variables', [box], true);
  },
  TIMEOUT_MS,
);

it(
  'survives a kill before any write on PostgreSQL, with replicas that share no disk',
  async () => {
    const env = await database();
    const first = await start(env);
    const MCP_BOX_ENCRYPTION_KEY = keyIn(first.home);
    const withVariable = await start({ ...env, MCP_BOX_ENCRYPTION_KEY });
    const withFile = await startWithKeyFile(env, MCP_BOX_ENCRYPTION_KEY!);
    await killAtEveryWrite('PostgreSQL', [first, withVariable, withFile]);
  },
  TIMEOUT_MS,
);

async function startWithKeyFile(env: Record<string, string>, key: string) {
  const home = writeFiles(tempDirectory(), { 'config/encryption.key': key });
  const box = await startBox({ home, env: { ...TOOLS, ...env } });
  cleanups.push(() => box.stop());
  return box;
}

it(
  'survives a kill of a replica before any write to its key files',
  async () => {
    const env = await database();
    const first = await start(env);
    const secrets = await storeSecrets(first);
    const replica = await startWithKeyFile(env, keyIn(first.home)!);
    const isAlive = () => replica.admin('/healthz').then(Boolean, () => false);
    let write = 1;
    for (; ; write += KILL_STEP) {
      Object.assign(replica.env, killAt(write), { KILL_ONLY: 'encryption.key' });
      await replica.restart();
      replica.env.KILL_AT = '0';
      const oldKey = keyIn(first.home);
      const rotation = runBeside(first, ROTATE);
      const wasKilled = await eventually(async () => {
        if (!(await isAlive())) return true;
        expect(keyIn(replica.home)).not.toBe(oldKey);
        expect(keyIn(replica.home, 'encryption.key.next')).toBeUndefined();
        return false;
      });
      // As a supervisor would, while the command still waits.
      if (wasKilled) await replica.start();
      expect(await rotation).toMatchObject({ status: 0, stderr: '' });
      expect(await revealed(replica)).toEqual(Object.values(secrets));
      await eventually(() => expect(keyIn(replica.home)).toBe(keyIn(first.home)));
      if (!wasKilled) break;
    }
    expect(write).toBeGreaterThan(3);
    figure(`${write - 1} kills of a replica during a rotation`);
  },
  TIMEOUT_MS,
);

it('reaches a replica that was paused all along, and starts one that has both variables', async () => {
  const [oldKey, newKey] = [random(), random()];
  const box = await start({ ...(await database()), MCP_BOX_ENCRYPTION_KEY: oldKey });
  const secrets = await storeSecrets(box);
  const env = { MCP_BOX_NEW_ENCRYPTION_KEY: newKey };
  process.kill(box.pid, 'SIGSTOP');
  const { stdout } = await runBeside(box, ['rotate-encryption-key', '--wait', '1'], env);
  process.kill(box.pid, 'SIGCONT');
  expect(stdout).toContain(`process ${box.pid} did not answer`);
  await box.setSecret('A', (secrets.A = random()));
  expect(await revealed(box)).toEqual(Object.values(secrets));
  expect(await openedBy(box, newKey)).toEqual(secrets);

  const back = { MCP_BOX_ENCRYPTION_KEY: newKey, MCP_BOX_NEW_ENCRYPTION_KEY: oldKey };
  expect((await runBeside(box, ROTATE, back)).stderr).toContain('is a key that was retired');
  await box.kill();
  Object.assign(box.env, env);
  await box.start();
  expect(await revealed(box)).toEqual(Object.values(secrets));
});

it('loses nothing to two commands at once', async () => {
  const box = await start({});
  const secrets = await storeSecrets(box);
  for (let round = 0; round < 5; round++) {
    const oldKey = keyIn(box.home);
    const results = await Promise.all([runBeside(box, ROTATE), runBeside(box, ROTATE)]);
    expect(results.map(({ status }) => status)).toContain(0);
    expect(await openedBy(box, keyIn(box.home))).toEqual(secrets);
    expect(await openedBy(box, oldKey)).toEqual({});
    expect(await revealed(box)).toEqual(Object.values(secrets));
  }
});
