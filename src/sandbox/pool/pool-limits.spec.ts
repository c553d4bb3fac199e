import { poolLimits } from './pool-limits';

const bwrap = { duplex: true, sharesClock: true, measuresMemory: true };
const e2b = { duplex: false, sharesClock: false, measuresMemory: false };
const limits = { workerIdleSeconds: 1, libraryIdleSeconds: 2 };

it.each([
  ['serial', {}, { callsAtOnce: 256, batches: true, perUpload: Infinity, idleSeconds: 1 }],
  ['serial', { workers: 2 }, { callsAtOnce: 1, perCaller: 2, perUpload: 2 }],
  ['serial', { isolation: 'fresh' }, { callsAtOnce: 1, forks: false }],
  ['serial', { isolation: 'shared' }, { perCaller: 256, perGroup: Infinity }],
  ['serial', { grants: [{ tools: ['run'] }] }, { batches: false }],
  ['library', {}, { callsAtOnce: 256, batches: false, perCaller: 1, idleSeconds: 2 }],
  ['library', { isolation: 'fresh' }, { callsAtOnce: 1, singleUse: true }],
] as const)('limits a %s worker under %j', (worker, policy, expected) => {
  expect(poolLimits(worker, policy, bwrap, limits)).toMatchObject(expected);
});

it.each([
  ['serial', {}, { perUpload: 8, keptPerUpload: 1 }],
  ['library', { workers: 2 }, { perCaller: 2, perUpload: 8 }],
  ['library', { workers: 20 }, { perCaller: 20, perUpload: 20 }],
] as const)('limits a %s worker under %j, with a count that is set', (worker, policy, expected) => {
  const counted = { ...limits, workersPerUpload: 8 };
  expect(poolLimits(worker, policy, bwrap, counted)).toMatchObject(expected);
});

it.each(['serial', 'library'] as const)('counts %s workers where memory is unknown', (worker) => {
  expect(poolLimits(worker, {}, e2b, limits)).toMatchObject({ callsAtOnce: 1, perUpload: 16 });
});
