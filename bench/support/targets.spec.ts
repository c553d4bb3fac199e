import { best, isMet } from './targets';

const steady = { label: 'steady', values: [100, 100, 100] };
const erratic = { label: 'erratic', values: [1, 50, 9000] };

it('picks by the median, not by a lucky round', () => {
  expect([best([steady, erratic], 'highest'), best([steady, erratic], 'lowest')]).toEqual([
    steady,
    erratic,
  ]);
});

it.each([
  [600, steady, { atLeast: 6 }, true],
  [599, steady, { atLeast: 6 }, false],
  [20, steady, { atMost: 0.2 }, true],
  [21, steady, { atMost: 0.2 }, false],
  [26, undefined, { atMost: 25 }, false],
  [NaN, steady, { atMost: 1 }, false],
])('%d against %j meets %j: %s', (value, theirs, bound, met) => {
  expect(isMet({ work: '', unit: '', ours: { label: '', values: [value] }, theirs, bound })).toBe(
    met,
  );
});
