import { staffingOf } from './pool-limits';

const limits = { workersPerUpload: 8, workerIdleSeconds: 1, libraryIdleSeconds: 2 };

it.each([
  ['x = 1', {}, true, { callsAtOnce: 1, batches: true, perCaller: 8, idleSeconds: 1 }],
  ['x = 1', { workers: 2 }, true, { perUpload: 2 }],
  ['x = 1', { grants: [{ tools: ['run'] }] }, true, { batches: false }],
  ['import mcp', {}, true, { callsAtOnce: 256, batches: false, perCaller: 1, idleSeconds: 2 }],
  ['import mcp', {}, false, { callsAtOnce: 1, perCaller: 1 }],
  ['import mcp', { workers: 2 }, true, { perCaller: 2, perUpload: 8 }],
  ['import mcp', { workers: 20 }, true, { perCaller: 20, perUpload: 20 }],
  ['import mcp', { isolation: 'fresh' }, true, { callsAtOnce: 1, singleUse: true, perCaller: 8 }],
] as const)('staffs %j under %j, duplex: %s', (code, policy, duplex, expected) => {
  expect(staffingOf({ code, policy }, { duplex, sharesClock: true }, limits)).toMatchObject(
    expected,
  );
});
