import { pastLimits } from './slow-readers';

const queue = (bytes: number, stalled: number, waiting = stalled) => ({
  bytes,
  stalledMs: stalled * 1000,
  waitingMs: waiting * 1000,
});

it.each([
  ['a slow client that keeps reading', [queue(100, 1, 600)], []],
  ['large replies that have only just been written', [queue(500, 1), queue(50, 9)], []],
  ['a client that has stopped', [queue(1, 59), queue(1, 60)], [[1, 'sendSeconds']]],
  ['too much in all', [queue(60, 0, 9), queue(60, 5)], [[1, 'unsentBytes']]],
  ['too much for a client that still reads', [queue(101, 0, 9)], [[0, 'unsentBytes']]],
])('judges %s', (_, queues, expected) => {
  const closing = pastLimits(queues, { sendSeconds: 60, unsentBytes: 100 });
  expect(closing.map(([each, limit]) => [queues.indexOf(each), limit])).toEqual(expected);
});
