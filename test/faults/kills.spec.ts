import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { isDeepStrictEqual } from 'node:util';
import fc from 'fast-check';
import { figure, sized } from './soak';
import { ABSENT, type Change, changeOf, observe, type Upload, viewOf } from './upload-model';
import { leftovers, watchedFile, watchedPostgres, type WatchedStore } from './watched-stores';

const NAMES = ['a', 'b', 'c'];
const ROUNDS = fc.sample(
  fc.noBias(
    fc.record({
      name: fc.constantFrom(...NAMES),
      kind: fc.constantFrom<Change['kind']>('replace', 'replace', 'rollback', 'remove', 'purge'),
      percent: fc.nat(100),
    }),
  ),
  { seed: 9, numRuns: sized(3, 200) },
);

async function killInRounds(title: string, { box, events, diedWriting }: WatchedStore) {
  const model = new Map<string, Upload>();
  const counts: Record<string, number> = {};
  const count = (what: string) => (counts[what] = (counts[what] ?? 0) + 1);
  let serial = 0;
  const plan = (kind: Change['kind'], name: string) =>
    changeOf(kind, name, model.get(name) ?? ABSENT, `tool_${serial++}`);

  /** Resolves to the time from the lock to the answer. */
  async function make({ name, request, after }: Change) {
    const locked = once(events, 'write').then(() => performance.now());
    await box.must(...request);
    model.set(name, after);
    count('acknowledged');
    return performance.now() - (await locked);
  }

  for (const name of ['steady', 'steady', ...NAMES]) await make(plan('add', name));
  for (const { name, kind, percent } of ROUNDS) {
    // The first write also clears what the last kill left, so the second gives the measure.
    await make(plan('rollback', 'steady'));
    const writeMs = await make(plan('rollback', 'steady'));
    expect(leftovers(box.home)).toEqual([]);

    const change = plan(model.get(name)!.live ? kind : 'add', name);
    const locked = once(events, 'write');
    const answer = box.api(...change.request).catch(() => undefined);
    await Promise.race([locked, answer]);
    await sleep((writeMs * percent) / 100);
    await box.kill();
    const reply = await answer;
    count(change.kind);
    if (diedWriting()) count('killed between lock and commit');
    await box.start();

    const isMade = isDeepStrictEqual(await observe(box, name), viewOf(change.after));
    if (reply) expect([change.kind, reply.status < 300, isMade]).toEqual([change.kind, true, true]);
    if (isMade) model.set(name, change.after);
    count(reply ? 'acknowledged' : isMade ? 'unanswered and made' : 'unanswered and not made');
    for (const [each, upload] of model) expect(await observe(box, each)).toEqual(viewOf(upload));
  }

  const { key } = await box.must('POST', '/keys', { name: 'client', tools: ['tool_*'] });
  for (const { tools } of [...model.values()].filter(({ live }) => live)) {
    const { content } = await box.must('POST', `/call/${tools.at(-1)}`, {}, { key });
    expect(content[0].text).toBe(tools.at(-1));
  }
  figure(`${ROUNDS.length} kills on ${title}: ${JSON.stringify(counts)}`);
}

it.concurrent.each([
  ['the file store', watchedFile],
  ['PostgreSQL', watchedPostgres],
])('keeps every acknowledged change on %s, and makes none by half', async (title, start) => {
  const store = await start();
  try {
    await killInRounds(title, store);
  } finally {
    await store.stop();
  }
});
