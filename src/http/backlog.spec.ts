import { pastLimits } from './backlog';

const backlog = (bytes: number, stalled: number, waiting = stalled) => ({
  bytes,
  stalledMs: stalled * 1000,
  waitingMs: waiting * 1000,
});

it.each([
  ['a slow client that keeps reading', [backlog(100, 1, 600)], []],
  ['large replies that have only just been written', [backlog(500, 1), backlog(50, 9)], []],
  ['a client that has stopped', [backlog(1, 59), backlog(1, 60)], [[1, 'sendSeconds']]],
  ['too much in all', [backlog(60, 0, 9), backlog(60, 5)], [[1, 'unsentBytes']]],
  ['too much for a client that still reads', [backlog(101, 0, 9)], [[0, 'unsentBytes']]],
])('judges %s', (_, backlogs, expected) => {
  const closing = pastLimits(backlogs, { sendSeconds: 60, unsentBytes: 100 });
  expect(closing.map(([each, limit]) => [backlogs.indexOf(each), limit])).toEqual(expected);
});
