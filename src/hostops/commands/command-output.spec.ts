import fc from 'fast-check';
import { HeadAndTail } from './command-output';

it('keeps a true head and tail within the limit, wherever the chunks are cut', () => {
  const text = fc.string({ unit: fc.constantFrom(...'aé城😀'), maxLength: 60, size: 'max' });
  const property = fc.property(
    text,
    fc.integer({ min: 1, max: 50 }),
    fc.integer({ min: 1, max: 80 }),
    (sent, chunk, limit) => {
      const bytes = Buffer.from(sent);
      const kept = new HeadAndTail(80);
      for (let at = 0; at < bytes.length; at += chunk) kept.push(bytes.subarray(at, at + chunk));
      const read = kept.read(limit);
      if (bytes.length <= limit) return expect(read).toEqual({ text: sent, truncated: false });

      const [head, omitted, tail] = read.text.split(/\n\[… (\d+) bytes left out …\]\n/);
      const shown = Buffer.byteLength(head! + tail!);
      expect([read.truncated, sent.startsWith(head!), sent.endsWith(tail!)]).toEqual([
        true,
        true,
        true,
      ]);
      expect(shown + Number(omitted)).toBe(bytes.length);
      expect(shown).toBeLessThanOrEqual(limit);
      expect(shown).toBeGreaterThanOrEqual(limit - 6);
    },
  );
  fc.assert(property, { seed: 1, numRuns: 500 });
});
