import { batchSize } from '../workers/batching';
import { nextTypicalCallMs, shouldYield, usefulWorkers, workersToStart } from './scaling';

const burst = {
  needed: 100,
  busy: 1,
  starting: 0,
  msSinceLastCallBegan: 1,
  recentCallMs: 0.2,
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
  ['one call behind a long one', { ...stalled, needed: 1 }, 1],
  ['that call once its worker is starting', { ...stalled, needed: 1, starting: 1 }, 0],
  ['many calls behind three long ones', { ...stalled, busy: 3 }, 6],
  ['calls like the last two, which were long', { ...burst, busy: 3, recentCallMs: 200 }, 6],
  ['no calls', { ...stalled, needed: 0, starting: 1 }, 0],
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
  const share = ([size, waitingSince]: any) => ({ owner: 'a', size, ownerSize: 9, waitingSince });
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

it.each([
  ['to a caller that has none, however new its call', 1, 0, true],
  ['to a caller with far fewer', 5, 3, true],
  ['where that would only swap their shares', 4, 3, false],
])("yields another's worker %s", (_, held, starved, expected) => {
  const share = (owner, size, waitingSince) => ({ owner, size, ownerSize: size, waitingSince });
  expect(shouldYield(share('a', held, 10), share('b', starved, 20))).toBe(expected);
});

it.each([
  ['wait', 100, 1, Infinity],
  ['compute', 10, 10, 6],
  ['compute, and are many', 40, 40, 0],
])('where workers %s, says how many more can help', (_, size, running, expected) => {
  expect(usefulWorkers(size, running, 2)).toBe(expected);
});
