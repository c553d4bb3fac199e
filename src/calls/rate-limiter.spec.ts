import { RateLimiter } from './rate-limiter';

afterEach(() => jest.restoreAllMocks());

function limiterOn(store) {
  const limiter = new RateLimiter(store);
  return (seconds: number, id = 'a', callsPerMinute = 3) => {
    jest.spyOn(performance, 'now').mockReturnValue(seconds * 1000);
    return limiter.take({ id, scopes: [], callsPerMinute });
  };
}

it("allows a minute's calls at once, and then one as each is earned", () => {
  const take = limiterOn({});
  expect([take(0), take(0), take(0), take(0), take(0, 'b')]).toEqual([0, 0, 0, 20, 0]);
  expect([take(15), take(21), take(21)]).toEqual([5, 0, 19]);
  expect([take(999), take(999), take(999), take(999)]).toEqual([0, 0, 0, 20]);
});

it('holds a changed limit at once, and gives nothing for alternating two', () => {
  const take = limiterOn({});
  expect([1, 1, 2, 1, 2].map((limit) => take(0, 'a', limit))).toEqual([0, 60, 0, 60, 30]);
});

it('asks the database once for calls that come together, and never for a caller with no limit', async () => {
  const rateLimits = {
    take: jest.fn(
      async (requests) =>
        new Map(requests.map(({ callerId }) => [callerId, { used: 3, rate: 3, allowed: 1 }])),
    ),
    deleteDrained: jest.fn(async () => undefined),
  };
  expect(new RateLimiter({ rateLimits } as any).take({ id: 'free', scopes: [] })).toBe(0);
  expect(rateLimits.deleteDrained).not.toHaveBeenCalled();

  const take = limiterOn({ rateLimits });
  expect(await Promise.all([take(0), take(0), take(0, 'b'), take(0, 'a', 9)])).toEqual([
    0, 20, 0, 0,
  ]);
  expect(rateLimits.take.mock.calls.flat()).toEqual([
    [
      { callerId: 'a', callsPerMinute: 3, calls: 2 },
      { callerId: 'b', callsPerMinute: 3, calls: 1 },
    ],
    [{ callerId: 'a', callsPerMinute: 9, calls: 1 }],
  ]);
});
