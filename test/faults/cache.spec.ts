import { existsSync, mkdirSync, readdirSync, renameSync, utimesSync } from 'node:fs';
import { join } from 'node:path';
import { DAY_MS } from '../../src/common/durations';
import { type Box, startBox } from '../support/box';
import { useMachine } from '../support/environments';
import { eventually } from '../support/eventually';
import { installingOn, needing } from './installs';
import { descendants, processes } from './usage';

const machine = useMachine();
let box: Box;

const list = (kind: string) => readdirSync(join(machine.cache, kind)).sort();
const call = async (name: string) =>
  (await box.must('POST', `/call/use_${name}`, {})).content[0].text;

function age(path: string, days: number) {
  const time = new Date(Date.now() - days * DAY_MS);
  utimesSync(join(machine.cache, path), time, time);
}

beforeEach(async () => {
  machine.index.publish({ name: 'gamma' }, { name: 'delta' });
  const env = {
    MCP_BOX_CACHE_DIR: machine.cache,
    MCP_BOX_CACHE_DAYS: '10',
    ...installingOn(machine),
  };
  box = await startBox({ env });
});
afterEach(() => box.stop());

it('ends an install with a killed server, and clears away what it left', async () => {
  const wheel = 'gamma-1.0-py3-none-any.whl';
  const release = machine.index.hold(wheel);
  const adding = box.add('gamma', needing('gamma')).catch(() => 'cut off');
  await eventually(() => expect(machine.index.requests).toContain(`/files/${wheel}`));
  const uv = descendants(box.pid).find(({ command }) => command.includes('uv pip'))!;
  await box.kill();
  expect(await adding).toBe('cut off');
  // Well before uv would give up on the index by itself.
  await eventually(
    () => expect(processes().map(({ command }) => command)).not.toContain(uv.command),
    10_000,
  );

  // Its name says when its time is up.
  const staging = join(machine.cache, 'staging');
  renameSync(join(staging, list('staging')[0]!), join(staging, `${Date.now()}-left`));
  release();
  await box.start();
  await eventually(() => expect(list('staging')).toEqual([]));
});

it('collects what nobody has used for long, and installs it again for a rollback', async () => {
  await box.must('PUT', '/tools/one', needing('gamma'));
  const replaced = { environments: list('environments'), resolutions: list('resolutions') };
  await box.must('PUT', '/tools/one', needing('delta'));
  await box.kill('SIGTERM');
  const [ofAnotherStore, oldGuest] = [`environments/${'a'.repeat(32)}`, `guest/${'b'.repeat(16)}`];
  for (const path of [ofAnotherStore, oldGuest, 'guest/notes'])
    mkdirSync(join(machine.cache, path));
  const kept = Object.entries(replaced).map(([kind, gone]) => {
    for (const name of list(kind)) age(join(kind, name), 11);
    return list(kind).filter((name) => !gone.includes(name));
  });
  age(ofAnotherStore, 9);
  for (const path of [oldGuest, 'guest/notes']) age(path, 11);

  await box.start();
  await eventually(() => expect(existsSync(join(machine.cache, 'downloads'))).toBe(false));
  await eventually(() => expect(list('staging')).toEqual([]));
  expect([list('environments'), list('resolutions')]).toEqual(kept);
  expect(kept.map(({ length }) => length)).toEqual([2, 1]);
  expect(list('guest')).toEqual([expect.not.stringMatching(/^b+$/), 'notes']);

  machine.index.requests.length = 0;
  expect(await call('delta')).toBe('1.0');
  expect(machine.index.requests).toEqual([]);
  await box.must('POST', '/tools/one/rollback', {});
  expect(await call('gamma')).toBe('1.0');
});
