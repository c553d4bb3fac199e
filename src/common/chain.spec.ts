import fc from 'fast-check';
import { Chain, type Link } from './chain';

it('holds what a Set would, through any adds and deletes', () => {
  fc.assert(
    fc.property(fc.array(fc.option(fc.nat()), { size: 'medium' }), (steps) => {
      const [chain, set, links] = [new Chain<number>(), new Set<number>(), [] as Link<number>[]];
      for (const step of steps) {
        const link = step !== null && step % 2 ? links[step % links.length] : undefined;
        if (link) {
          chain.delete(link);
          set.delete(link.value);
        } else {
          set.add(links.length);
          links.push(chain.add(links.length));
        }
        expect([[...chain], chain.size, chain.first]).toEqual([[...set], set.size, [...set][0]]);
      }
    }),
    { seed: 3 },
  );
});
