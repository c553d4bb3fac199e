import fc from 'fast-check';
import { withoutFarDepths } from './deep-json';
import { nestsDeeperThan } from './exact-json';

const nested = (depth: number, core: string) => '['.repeat(depth) + core + ']'.repeat(depth);
const tricky = fc.string({ unit: fc.constantFrom(...'"\\[]{}') });

it('changes nothing within the limit, whatever its strings hold', () => {
  fc.assert(
    fc.property(fc.jsonValue({ maxDepth: 5 }), tricky, (value, string) => {
      const text = JSON.stringify([string, '['.repeat(2000), value, string]);
      expect(withoutFarDepths(text, 100)).toBe(text);
    }),
    { seed: 1 },
  );
});

it('leaves a value that is still too deep, and all that lies around it', () => {
  fc.assert(
    fc.property(tricky, (string) => {
      const deep = nested(5000, JSON.stringify(string));
      const { a, id, b } = JSON.parse(withoutFarDepths(`{"a":${deep},"id":7,"b":${deep}}`, 100));
      expect(id).toBe(7);
      for (const value of [a, b]) {
        expect([nestsDeeperThan(value, 100), nestsDeeperThan(value, 600)]).toEqual([true, false]);
      }
    }),
    { seed: 1 },
  );
});

it('leaves text that never closes invalid', () => {
  const cut = withoutFarDepths('['.repeat(100_000), 100);
  expect(cut).toHaveLength(601);
  expect(() => JSON.parse(cut)).toThrow('JSON');
});
