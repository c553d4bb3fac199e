import { RateLimiter } from './rate-limiter';

it("allows a minute's calls at once, and then one as each is earned", () => {
  const limiter = new RateLimiter();
  const take = (seconds: number, id = 'a') =>
    limiter.take({ id, scopes: [], callsPerMinute: 3 }, seconds * 1000);
  expect([take(0), take(0), take(0), take(0), take(0, 'b')]).toEqual([0, 0, 0, 20, 0]);
  expect([take(15), take(21), take(21)]).toEqual([5, 0, 19]);
  expect([take(999), take(999), take(999), take(999)]).toEqual([0, 0, 0, 20]);
});
