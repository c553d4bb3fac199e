import { verdict, type Series } from './report';

const peers: Series[] = [
  { server: 'a', form: '2025 session', callsPerSecond: [1, 100, 9000], p50Ms: [4] },
  { server: 'b', form: '2026-07-28', callsPerSecond: [50], p50Ms: [1, 3] },
];

test.each([
  [300, 1, true],
  [299, 1, false],
  [300, 1.01, false],
])('%d calls/s at %d ms meets the targets: %s', (rate, p50, met) => {
  const box: Series[] = [
    { server: 'box', form: '2025 session', callsPerSecond: [10], p50Ms: [p50] },
    { server: 'box', form: '2026-07-28', callsPerSecond: [rate], p50Ms: [10] },
  ];
  const result = verdict([...box, ...peers], 'box');
  expect(result.met).toBe(met);
  expect(result.text).toContain('(box, 2026-07-28 against a, 2025 session)');
  expect(result.text).toContain('(box, 2025 session against b, 2026-07-28)');
});
