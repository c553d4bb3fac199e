import type { StoredCall } from '../../storage/calls/stored-calls.repository';
import { callsToDrop } from './kept-calls';

const KIB = 1024;
const ended = (id: string, secondsAgo: number, kib?: number) =>
  ({
    id,
    owner: { id: id[0] },
    updated_at: new Date(-secondsAgo * 1000).toISOString(),
    result_bytes: kib && kib * KIB,
  }) as StoredCall;

it.each([
  ['nothing that fits', [ended('a1', 60, 68), ended('b1', 1)], []],
  ['what is too old', [ended('a1', 61), ended('a2', 1)], ['a1']],
  ['records with no result too', [1, 2, 3, 4].map((age) => ended(`a${age}`, age)), ['a4']],
  [
    'the oldest of whoever has the most',
    [ended('a1', 9), ended('b1', 5, 40), ended('b2', 1, 40)],
    ['b1'],
  ],
  ['a result that is too large by itself', [ended('a1', 9), ended('b1', 1, 101)], ['b1']],
])('drops %s', (_, calls, dropped) => {
  expect(callsToDrop(calls, { keptSeconds: 60, keptBytes: 100 * KIB }, 0)).toEqual(dropped);
});
