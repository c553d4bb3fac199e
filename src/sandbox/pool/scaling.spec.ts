import { batchSize } from '../workers/batching';
import { nextTypicalCallMs, poolLimits, shouldYield, workersToStart } from './scaling';

const burst = {
  waiting: 100,
  busy: 1,
  starting: 0,
  msSinceLastCallBegan: 1,
  typicalCallMs: 0.2,
  worthwhile: 1,
};
const stalled = { ...burst, msSinceLastCallBegan: 60 };

it.each([
  ['a cold burst', { ...stalled, busy: 0 }, 1],
  ['a cold burst whose first worker is starting', { ...stalled, busy: 0, starting: 1 }, 0],
  ['a burst of quick calls', burst, 0],
  ['quick calls that are worth a worker on each core', { ...burst, worthwhile: 2 }, 1],
  ['a steady flow of slower calls', { ...burst, typicalCallMs: 10 }, 1],
  ['one call behind a long one', { ...stalled, waiting: 1 }, 1],
  ['that call once its worker is starting', { ...stalled, waiting: 1, starting: 1 }, 0],
  ['many calls behind three long ones', { ...stalled, busy: 3 }, 6],
  ['no calls', { ...stalled, waiting: 0, starting: 1 }, 0],
])('workers to start for %s', (_, demand, expected) => {
  expect(workersToStart(demand)).toBe(expected);
});

it.each([
  [[0.2, 5000, 0.2], 0],
  [Array(20).fill(10), 1],
])('after calls of %j ms, starts %d', (durations, expected) => {
  const typicalCallMs = durations.reduce(nextTypicalCallMs, 0);
  expect(workersToStart({ ...burst, typicalCallMs })).toBe(expected);
});

it.each([
  ['a last worker to an older call that has none', [1, 20], [0, 10], true],
  ['a last worker to a newer call', [1, 10], [0, 20], false],
  ['a spare worker to a newer call that has none', [2, 10], [0, 20], true],
  ['to a much smaller group', [5, 10], [3, 20], true],
  ['where that would only swap the shares', [4, 20], [3, 10], false],
])('yields %s', (_, holder, starved, expected) => {
  const share = ([size, waitingSince]: any) => ({ size, waitingSince });
  expect(shouldYield(share(holder), share(starved))).toBe(expected);
});

it.each([
  [0, 0, 1],
  [0.1, 31, 1],
  [0.1, 32, 32],
  [1, 500, 5],
  [20, 500, 1],
])('with calls of %d ms and %d since a requeue, sends %d at once', (typicalMs, calls, expected) => {
  expect(batchSize(typicalMs, calls)).toBe(expected);
});

const limits = { workersPerUpload: 8, workerIdleSeconds: 1, libraryIdleSeconds: 2 };

it.each([
  ['serial', {}, true, { callsAtOnce: 1, batches: true, perCaller: 8, idleSeconds: 1 }],
  ['serial', { workers: 2 }, true, { perUpload: 2 }],
  ['serial', { grants: [{ tools: ['run'] }] }, true, { batches: false }],
  ['library', {}, true, { callsAtOnce: 256, batches: false, perCaller: 1, idleSeconds: 2 }],
  ['library', {}, false, { callsAtOnce: 1, perCaller: 1 }],
  ['library', { workers: 2 }, true, { perCaller: 2, perUpload: 8 }],
  ['library', { workers: 20 }, true, { perCaller: 20, perUpload: 20 }],
  ['library', { isolation: 'fresh' }, true, { callsAtOnce: 1, singleUse: true, perCaller: 8 }],
] as const)('limits a %s worker under %j, duplex: %s', (worker, policy, duplex, expected) => {
  expect(poolLimits(worker, policy, { duplex, sharesClock: true }, limits)).toMatchObject(expected);
});
