import { setTimeout as sleep } from 'node:timers/promises';
import { type Box, startBox, textOf } from '../support/box';
import { eventually } from '../support/eventually';
import { type Postgres, sql, startPostgres } from '../support/postgres';
import { figure, sized } from './soak';
import { ABSENT, changeOf, codeOf, observe, viewOf } from './upload-model';

const CRASHES = sized(1, 20);

let postgres: Postgres;
let box: Box;

beforeAll(async () => {
  postgres = await startPostgres();
  box = await startBox({ env: { DATABASE_URL: postgres.url } });
});
afterAll(async () => {
  await box.stop();
  await postgres.stop();
});

it('fails no call and loses no change while the database crashes and returns', async () => {
  await box.mustAdd('steady', codeOf('steady'));
  const { key } = await box.must('POST', '/keys', { name: 'client', tools: ['*'] });
  let upload = ABSENT;
  for (const tool of ['first', 'second']) {
    const { request, after } = changeOf('add', 'changing', upload, tool);
    await box.must(...request);
    upload = after;
  }

  const counts = { calls: 0, acknowledged: 0, refused: 0, refusedYetMade: 0 };
  let running = true;
  async function keepCalling(transport: 'http-2026' | 'sse') {
    const client = await box.connect(transport, { key });
    for (; running; counts.calls++) {
      expect(textOf(await client.callTool({ name: 'steady' }))).toBe('steady');
      await sleep(5);
    }
  }
  async function keepWriting() {
    while (running) {
      const { request, after } = changeOf('rollback', 'changing', upload, '');
      const { status } = await box.api(...request);
      expect([200, 503]).toContain(status);
      counts[status === 200 ? 'acknowledged' : 'refused']++;
      if (status === 200) {
        upload = after;
        continue;
      }
      // The crash may have come between a commit and its answer.
      const found = await eventually(() => observe(box, 'changing'));
      if (found!.version === after.tools.length) {
        upload = after;
        counts.refusedYetMade++;
      }
      expect(found).toEqual(viewOf(upload));
    }
  }
  async function crashRepeatedly() {
    for (let n = 0; n < CRASHES && running; n++) {
      const { acknowledged, refused, calls } = counts;
      await postgres.crash();
      await eventually(() => expect(counts.refused).toBeGreaterThan(refused));
      await eventually(() => expect(counts.calls).toBeGreaterThan(calls + 30));
      await postgres.start();
      await eventually(() => expect(counts.acknowledged).toBeGreaterThan(acknowledged + 5));
    }
  }
  const load = [keepCalling('http-2026'), keepCalling('sse'), keepWriting()];
  await eventually(() => expect(counts.acknowledged).toBeGreaterThan(0));
  await Promise.all(
    [...load, crashRepeatedly()].map((task) => task.finally(() => (running = false))),
  );

  expect(await observe(box, 'changing')).toEqual(viewOf(upload));
  await eventually(async () => {
    const logged = "SELECT count(*)::int FROM mcp_box_journal WHERE journal = 'calls'";
    expect(await sql(postgres.url, logged)).toEqual([{ count: counts.calls }]);
  });
  figure(`${CRASHES} crashes of the database: ${JSON.stringify(counts)}`);
});
