import { join } from 'node:path';
import type { Options } from '../support/benchmark';
import { ADD_TOOL, startBox } from '../support/box';
import { measure, withClients } from '../support/load';
import { type Endpoint, FORMS } from '../support/mcp-client';
import type { Peer } from '../support/peers';
import { descendantsOf } from '../support/process-tree';
import { stopServers } from '../support/processes';
import { Rounds } from '../support/rounds';
import { median } from '../support/statistics';
import { best, type Comparison } from '../support/targets';
import { declarationOfAdd, fillHome } from './filled-home';

const MANY = 10_000;
const LISTED = 1000;
const LISTS = 15;
const TURNS = 10;

function listMs(endpoint: Endpoint): Promise<number> {
  return withClients(endpoint, 1, async ([client]) => {
    const times = [];
    while (client && times.length < LISTS) {
      const { count, ms } = await client.listTools();
      if (count !== LISTED) throw new Error(`The list has ${count} tools`);
      times.push(ms);
    }
    return median(times);
  });
}

/** What many tools cost: in a call, in a list and at the start. */
export async function measureCatalogue(
  peers: readonly Peer[],
  { rounds: count, seconds, scratch }: Options,
): Promise<Comparison[]> {
  const one = await startBox(join(scratch, 'one'));
  await one.upload('add', ADD_TOOL);
  const declaration = await declarationOfAdd(one);
  console.error(`Storing ${MANY} uploads`);
  const manyHome = await fillHome(join(scratch, 'many'), MANY, declaration);
  const many = await startBox(manyHome);
  const listed = await startBox(await fillHome(join(scratch, 'listed'), LISTED, declaration));

  // The two differ by less than the machine drifts in a second, so they take many short turns.
  const turns = new Rounds();
  const load = { tool: 'add', connections: 1, seconds: seconds / TURNS };
  const callMs = (box: typeof one) => async () =>
    (await measure(box.endpoint('2025 sessionless'), load)).p50Ms;
  const [withOne, withMany] = [turns.add('one tool', callMs(one)), turns.add('', callMs(many))];
  for (const box of [one, many])
    await measure(box.endpoint('2025 sessionless'), { ...load, connections: 16, seconds: 2 });
  await turns.run(count * TURNS);

  const rounds = new Rounds();
  const ourLists = FORMS.map((form) => rounds.add(form, () => listMs(listed.endpoint(form))));
  const theirLists = [];
  for (const peer of peers) {
    for (const endpoint of await peer.endpoints({ fillers: LISTED - 2 })) {
      theirLists.push(rounds.add(`${peer.name}, ${endpoint.form}`, () => listMs(endpoint)));
    }
  }
  await rounds.run(count);
  await stopServers();

  const starts = new Rounds();
  const processes: number[] = [];
  // With no Python to be found, a start that needed one would never be ready to serve the tools.
  const startMs = (home: string, uploads: number) => async () => {
    const box = await startBox(home, { MCP_BOX_PYTHON: join(scratch, 'no-python') });
    const { total } = await box.admin<{ total: number }>('GET', '/catalogue?q=add_&limit=1');
    if (total < uploads) throw new Error(`Only ${total} of ${uploads} tools are served`);
    if (uploads > 0) processes.push(descendantsOf(box.pid).length);
    await box.stop();
    return box.startMs;
  };
  const [empty, full] = [
    starts.add('empty', startMs(join(scratch, 'empty'), 0)),
    starts.add('', startMs(manyHome, MANY)),
  ];
  await starts.run(count);

  return [
    {
      work: 'A call with 10,000 tools loaded: p50',
      unit: 'ms',
      ours: withMany,
      theirs: withOne,
    },
    {
      work: '`tools/list`, 1,000 tools',
      unit: 'ms',
      ours: best(ourLists, 'lowest'),
      theirs: best(theirLists, 'lowest'),
      bound: { atMost: 0.2 },
    },
    {
      work: 'Start with 10,000 stored uploads',
      unit: 'ms',
      ours: full,
      theirs: empty,
    },
    {
      work: 'Processes for those unused tools',
      unit: 'processes',
      ours: { label: '', values: [Math.max(...processes)] },
      bound: { atMost: 0 },
    },
  ];
}
